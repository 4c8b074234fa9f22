"""The client's settings, from arguments, then variables, then the official SDK's files."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from aitool import lazy
from aitool.dashscope.errors import SettingsError
from aitool.errors import AitoolError
from aitool.net.urls import host_of, parse_base_url
from aitool.spelling import suggest

NATIVE_ROOT = "/api/v1"
COMPATIBLE_ROOT = "/compatible-mode/v1"
OTHER_KEY_VARIABLE = "AITOOL_MODEL_API_KEY"
"""Holds the key for a base URL that does not get DashScope's key."""

_SHARED_HOSTS = {
    "cn-beijing": "dashscope.aliyuncs.com",
    "ap-southeast-1": "dashscope-intl.aliyuncs.com",
    "cn-hongkong": "cn-hongkong.dashscope.aliyuncs.com",
    "us-east-1": "dashscope-us.aliyuncs.com",
}
_WORKSPACE_REGIONS = ("eu-central-1", "ap-northeast-1")
_UPLOAD_REGIONS = ("cn-beijing", "ap-southeast-1")
# Not all of aliyuncs.com: any customer can get a host there, for a bucket or a function.
_DASHSCOPE_HOST = lazy.regex(
    r"(dashscope(-intl|-us|-finance)?|[a-z0-9-]+\.dashscope"
    r"|[a-z0-9-]+\.(?P<region>[a-z0-9-]+)\.maas)\.aliyuncs\.com"
)
_VARIABLES = {
    "api_key": ("DASHSCOPE_API_KEY",),
    "base_url": ("DASHSCOPE_BASE_URL", "DASHSCOPE_HTTP_BASE_URL"),
    "workspace": ("DASHSCOPE_WORKSPACE", "DASHSCOPE_WORKSPACE_ID"),
    "region": ("DASHSCOPE_REGION", "DASHSCOPE_API_REGION"),
    "protocol": ("DASHSCOPE_PROTOCOL",),
    "timeout": ("DASHSCOPE_TIMEOUT",),
    "max_retries": ("DASHSCOPE_MAX_RETRIES",),
}


@dataclass(frozen=True)
class Settings:
    api_key: str = field(repr=False)
    native_url: str | None
    """None for a compatible server that is not DashScope: it has no tasks and no uploads."""
    compatible_url: str | None
    """Set when chat and text embeddings use the OpenAI-compatible API."""
    workspace: str
    timeout: float
    max_retries: int
    region: str
    """Empty if neither the host nor a setting tells it."""
    key_source: Literal["argument", "dashscope", "other"]
    """`dashscope` is DashScope's variable or files, and `other` is OTHER_KEY_VARIABLE."""

    @property
    def base_url(self) -> str:
        return self.compatible_url or self.native_url or ""

    @property
    def is_dashscope(self) -> bool:
        return bool(self.native_url) or _is_dashscope(self.base_url)

    @property
    def has_uploads(self) -> bool:
        return bool(self.native_url) and self.region in ("", *_UPLOAD_REGIONS)

    @property
    def workspace_url(self) -> str | None:
        """The native API on the workspace's own host. None if that needs a workspace to be set."""
        host = _dashscope_host(self.native_url or "")
        if not host or host["region"]:
            return self.native_url
        if not self.workspace:
            return None
        return f"https://{_host(self.region or 'cn-beijing', self.workspace)}{NATIVE_ROOT}"

    def key_for(self, url: str) -> str:
        """Return the key to send to `url`, which an interceptor may have changed."""
        is_for_it = (
            self.key_source == "argument"
            or url.startswith(_service(self.base_url) + "/")
            or (self.key_source == "dashscope" and _is_dashscope(url))
        )
        return self.api_key if is_for_it else ""

    @property
    def key_help(self) -> str:
        """What to do when the server rejects the key."""
        if self.key_source == "other":
            return (
                f"set {OTHER_KEY_VARIABLE} (or api_key=) to this server's key; DashScope's key "
                "goes only to DashScope, or to the address in DASHSCOPE_BASE_URL"
            )
        name = "DASHSCOPE_API_KEY" if self.key_source == "dashscope" else "api_key"
        if not self.is_dashscope:
            return f"check {name}"
        return (
            f"check {name}; a key works only in its own region, and this request went to "
            f"{self.region or host_of(self.base_url)}; "
            "choose the region with DASHSCOPE_REGION or --dashscope-region, or with the base URL"
        )


def resolve(*, needs_key: bool = True, **given: object) -> Settings:
    """Return the settings to use. `given` has the keys of config.toml; None means not given."""
    saved = _config_file()

    def stored(name: str) -> list[str]:
        return _texts(*map(os.environ.get, _VARIABLES[name]), saved.get(name))

    def setting(name: str) -> str:
        return next(iter(_texts(given.get(name)) or stored(name)), "")

    workspace = setting("workspace")
    base = setting("base_url") and _base_url(setting("base_url"))
    is_compatible = base.endswith("/v1") and not base.endswith(NATIVE_ROOT)
    protocol = setting("protocol").lower() or ("openai" if is_compatible else "native")
    if protocol not in ("native", "openai"):
        raise SettingsError(f"`{protocol}` is not a valid protocol", help="use native or openai")
    if not base:
        host = _host(setting("region") or "cn-beijing", workspace)
        base = f"https://{host}{COMPATIBLE_ROOT if protocol == 'openai' else NATIVE_ROOT}"
    is_trusted = _is_dashscope(base) or _is_among(base, stored("base_url"))
    if not (is_trusted or given.get("workspace")):
        workspace = ""
    source: Literal["argument", "dashscope", "other"]
    if _texts(given.get("api_key")):
        source, key = "argument", setting("api_key")
    elif is_trusted:
        source = "dashscope"
        key = setting("api_key") or _read("DASHSCOPE_API_KEY_FILE_PATH", "api_key")[1].strip()
    else:
        source, key = "other", os.environ.get(OTHER_KEY_VARIABLE, "").strip()
    if needs_key and _is_dashscope(base) and not key:
        raise SettingsError(
            "the DashScope API key is missing",
            help="create one in the Model Studio console, and set DASHSCOPE_API_KEY",
        )
    for label, value in (("API key", key), ("workspace", workspace)):
        if not re.fullmatch(r"[!-~]*", value):
            raise SettingsError(
                f"the {label} contains a space or a character that is not ASCII",
                help="copy it again, with nothing around it",
            )
    native_url = base if protocol == "native" else None
    if base.endswith(COMPATIBLE_ROOT):
        native_url = base.removesuffix(COMPATIBLE_ROOT) + NATIVE_ROOT
    return Settings(
        api_key=key,
        native_url=native_url,
        compatible_url=base if protocol == "openai" else None,
        workspace=workspace,
        timeout=_number("timeout", setting("timeout") or "300", 0.001),
        max_retries=int(_number("max_retries", setting("max_retries") or "2", 0)),
        region=_region_of(base) or setting("region"),
        key_source=source,
    )


def _texts(*values: object) -> list[str]:
    return [text for value in values if value is not None and (text := str(value).strip())]


def _dashscope_host(url: str) -> re.Match[str] | None:
    return _DASHSCOPE_HOST.fullmatch(host_of(url).removesuffix("."))


def _is_dashscope(url: str) -> bool:
    """Whether `url` is on one of DashScope's own hosts, over HTTPS."""
    return bool(re.match(r"https://[\w.-]+(:443)?(/|$)", url, re.ASCII) and _dashscope_host(url))


def _region_of(url: str) -> str:
    if not (host := _dashscope_host(url)):
        return ""
    return host["region"] or next((r for r, name in _SHARED_HOSTS.items() if name == host[0]), "")


def _service(base: str) -> str:
    """Return a base URL without its API root. Other paths on its host may have other owners."""
    return re.sub(f"({NATIVE_ROOT}|{COMPATIBLE_ROOT})$", "", base)


def _is_among(base: str, addresses: list[str]) -> bool:
    """Whether `base` is one of `addresses`, or the other API of the same service."""

    def parts(url: str) -> tuple[object, ...]:
        split = urlsplit(_service(url))
        port = split.port or (443 if split.scheme == "https" else 80)
        return split.scheme, split.hostname, port, split.path

    for address in addresses:
        with suppress(SettingsError):
            if parts(_base_url(address)) == parts(base):
                return True
    return False


def _host(region: str, workspace: str) -> str:
    for label, value in (("region", region), ("workspace", workspace)):
        if value and not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", value):
            raise SettingsError(
                f"the {label} `{value}` cannot be part of a host name",
                help="use its id: lower-case letters, digits and hyphens",
            )
    if workspace:
        return f"{workspace}.{region}.maas.aliyuncs.com"
    if region in _WORKSPACE_REGIONS:
        raise SettingsError(
            f"DashScope has no shared host in `{region}`, so it needs a workspace",
            help="set DASHSCOPE_WORKSPACE or --workspace to its id in the Model Studio console",
        )
    if region not in _SHARED_HOSTS:
        raise SettingsError(
            f"DashScope has no shared host in `{region}`",
            help=suggest(region, [*_SHARED_HOSTS, *_WORKSPACE_REGIONS]),
        )
    return _SHARED_HOSTS[region]


def _base_url(text: str) -> str:
    try:
        url = parse_base_url(text, "the base URL")
    except AitoolError as error:
        raise SettingsError(error.message, help=error.help, code=error.code) from None
    if url.startswith("http:") and _dashscope_host(url):
        raise SettingsError("the base URL would send the key unencrypted", help="use https://")
    return url


def _number(name: str, text: str, least: float) -> float:
    if not re.fullmatch(r"[0-9]{1,8}(\.[0-9]*)?", text) or float(text) < least:
        raise SettingsError(
            f"{name} must be a number of at least {least}, not `{text}`",
            help=f"check {_VARIABLES[name][0]}",
        )
    return float(text)


def _config_file() -> dict[str, Any]:
    path, text = _read("DASHSCOPE_CONFIG", "config.toml")
    if not text:
        return {}
    import tomllib

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path}: {error}", help="correct the TOML") from None


def _read(variable: str, usual_name: str) -> tuple[Path, str]:
    """Read a file of the official SDK. It may be missing, unless `variable` names it."""
    named = os.environ.get(variable)
    path = Path(os.path.expanduser(named or f"~/.dashscope/{usual_name}"))
    try:
        return path, path.read_text(encoding="utf-8-sig") if named or path.is_file() else ""
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8", help="save it as UTF-8") from None
    except OSError as error:
        raise SettingsError(
            f"cannot read {path}: {error.strerror}", help=f"check the file, or {variable}"
        ) from error
