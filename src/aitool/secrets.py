"""The one secret policy: what counts as a secret, and how it is masked."""

import re
from base64 import b64encode
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any

from aitool import lazy
from aitool.names import words_of

MASK = "***"

_KEY_ENDINGS = (
    *("secret", "password", "passwd", "passphrase", "pwd", "credential", "authorization"),
    *("apikey", "accesskey", "accesskeyid", "privatekey", "appkey", "secretkey"),
    *("token", "tokendata", "appcode", "authcode"),
)
_LAST_WORDS = {"key", "ak", "sk", "pw", "pass", "auth", "cookie", "dsn"}
# After one of these words, a token is a cursor and a key is an identifier.
_CURSOR_WORDS = lazy.regex("page|next|prev|cursor|continuation|pagination")
_IDENTIFIER_WORDS = {
    *("public", "sort", "order", "group", "search", "filter", "cache", "object", "file", "row"),
    *("primary", "foreign", "partition", "routing", "idempotency", "tag", "label", "project"),
    *("issue", "next", "start"),
}
# Under a name that ends in one of these words, only a random-looking value is reported.
_AMBIGUOUS_WORDS = {"key", "auth", "cookie", "dsn"}
_SHORTEST_UNIQUE = 8
"""A shorter secret can also occur in a text by chance."""
_SHORTEST_PRIVATE = 4
"""Masking a value such as `1` would make a trace unreadable."""
_QUERY_VALUE = r"""(?<=[?&])([\w.-]{1,80})=([^\s&#"'<>\\)]+)"""
_INNER_SECRETS = (
    r"^[\w+:.-]+://[^\s:/@]*:(\S{4,})@",  # the password of a URL
    r"^[^\s:/]+(?::(?!//)| )(\S{8,})$",  # `user:password` or `Bearer token`
    r"(?a)(?<![\w-])(?=[\w-]*\d)([\w-]{16,})",  # a key in a webhook's URL or in JSON
)
_REMEMBERED_ARGUMENTS = 4096
_CLOUD_KEYS = {
    "LTAI": r"LTAI(?<!\wLTAI)[0-9A-Za-z]{12,26}\b",
    "sk-": r"sk-(?<![\w-]sk-)(?=[\w-]*\d)(?:proj-[\w-]{20,}|[0-9A-Za-z]{20,})",
    "ghp_": r"ghp_[0-9A-Za-z]{30,}",
    "glpat-": r"glpat-[\w-]{20,}",
}
_FORMS = {
    **_CLOUD_KEYS,
    "AKI": r"\b(?:AKIA|AKID)[0-9A-Za-z]{16,32}\b",
    "gh": r"\bgh[ousr]_[\w-]{20,}",
    "github_pat_": r"\bgithub_pat_[\w-]{20,}",
    "xox": r"\bxox[abps]-[\w-]{20,}",
    "AIza": r"\bAIza[\w-]{20,}",
    "eyJ": r"\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}",
    "-----BEGIN": r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*",
    "Bearer ": r"(?<=Bearer )(?=[\w.~+/-]*\d)[\w.~+/=-]{20,}",
    # In a text without a URL, this form is an e-mail address or an image's tag.
    "://": r"(?<=:)(?<!://)(?![/$<{])[^\s:/@]{3,200}(?=@[\w.-]+)",
}
"""The well-known forms of keys. Each is looked for only in a text that has its mark."""
_EXAMPLE_KEY = r"(?i)xxxx|\*\*\*|example|your|\$\{|^pass(word)?$"
_PLACEHOLDER = (
    r"(?ai)\$\{|\{\{|^\$|^<.*>$|^[/.]|^https?://"
    r"|xxx|\*\*\*|your|example|change|dummy|test|todo|[^!-~]"
)
_RANDOM_RUN = r"(?=[A-Za-z+/]*\d)(?=[\d+/]*[A-Za-z])[A-Za-z0-9+]{28,}[A-Za-z0-9+/=]*"
_SECRET_FILES = r"\.env(\.(?!example|sample|template|dist|stpl)[\w.]+)?|access\.ya?ml|.*\.(pfx|p12)"
_KEY_FILES = r"id_(rsa|ecdsa|ed25519)|.*\.(pem|key)"
SHORTEST_REPORTED = 6
_ENV_DEFAULT = r"""\benv\(\s*["']?(\w{1,80})["']?\s*,\s*["']?([^\s"')}][^"')}]*)"""
_NAMED_VALUES = (
    _ENV_DEFAULT,
    r"\b([\w.-]{1,80})=(?!\$\{)([^`\s&]+)",
    r"--([\w-]{1,80}) +(?![-$])([^`\s]+)",
)


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether a field, header or variable of this name holds a secret, as `DB_PASSWORD` does."""
    words = words_of(name)
    letters = "".join(words)
    if letters.endswith("token"):
        return not _CURSOR_WORDS.search(letters)
    if letters.endswith(_KEY_ENDINGS):
        return True
    return not _LAST_WORDS.isdisjoint(words[-1:]) and _IDENTIFIER_WORDS.isdisjoint(words[-2:-1])


def is_secret_field(name: str, types: Iterable[str], choices: int) -> bool:
    """Judge a schema's field by its name. A number or a choice of options is never a secret."""
    kinds = set(types)
    can_be_text = not kinds or bool(kinds - {"integer", "number", "boolean", "null"})
    return can_be_text and choices < 2 and is_secret_name(name)


def may_name_secret(name: str) -> bool:
    """Like `is_secret_name`, with plurals. For masking, where a false match does little harm."""
    is_plural = name.lower().endswith("s") and not name.lower().endswith("tokens")
    return is_secret_name(name) or (is_plural and is_secret_name(name[:-1]))


def marks_secret(key: str, value: str) -> bool:
    """Whether the entry `key: value` says that the `default` or `value` beside it is a secret."""
    if key in ("name", "key"):
        return may_name_secret(value)
    if key in ("type", "format"):
        return value.startswith(("secret", "password"))
    return key == "sensitive" and value != "false"


def looks_real(value: str) -> bool:
    """Whether the value of a secret looks real, unlike a placeholder such as `your-key`."""
    return len(value) >= SHORTEST_REPORTED and not re.search(_PLACEHOLDER, value)


def is_real_secret(name: str, value: str) -> bool:
    """Whether `name` is a secret's and `value` looks real. `LOCK_KEY: user-list` is not one."""
    if not (is_secret_name(name) and looks_real(value)):
        return False
    words = words_of(name)
    if words[-1] not in _AMBIGUOUS_WORDS or "".join(words).endswith(_KEY_ENDINGS):
        return True
    runs = re.findall(r"[A-Za-z0-9]{14,}", value)
    return any(name.isupper() or not run.isalpha() for run in runs)


def _is_example_key(key: str) -> bool:
    """Whether a key in a well-known form is only an example, as `sk-xxxx...` is."""
    return bool(re.search(_EXAMPLE_KEY, key))


def is_secret_file(name: str) -> bool:
    """Whether a file of this name is meant for secrets, as `.env` is."""
    return bool(re.fullmatch(_SECRET_FILES, name))


def may_be_key_file(name: str) -> bool:
    """Whether a file of this name may hold a private key. It may also hold a certificate."""
    return bool(re.fullmatch(_KEY_FILES, name))


def find_secret(text: str) -> re.Match[str] | None:
    """A key in one of the well-known forms, or a password in a URL."""
    return _forms_for(text).search(text)


def has_real_key(text: str) -> bool:
    """Whether `find_secret` would find more than examples, such as `sk-xxxx...`."""
    return not all(_is_example_key(key[0]) for key in _forms_for(text).finditer(text))


def has_cloud_key(text: str) -> bool:
    """Like `has_real_key`, for large texts: only the forms that are quick to find."""
    forms = (form for word, form in _CLOUD_KEYS.items() if word in text)
    return not all(_is_example_key(key[0]) for form in forms for key in re.finditer(form, text))


def masked(text: str) -> str:
    """`text`, at the same length, without keys of a well-known form."""
    return _forms_for(text).sub(stars, text)


def secret_default(text: str) -> str | None:
    """The literal in `env('DB_PASSWORD', 'literal')`."""
    found = (match[2] for match in re.finditer(_ENV_DEFAULT, text) if is_secret_name(match[1]))
    return next((default for default in found if "(" not in default), None)


def masked_message(text: str) -> str:
    """`text`, at the same length, also without the x of `TOKEN=x`, `--token x` or a default."""

    def hide(match: re.Match[str]) -> str:
        name, value = match.groups()
        return match[0].removesuffix(value) + "*" * len(value) if is_secret_name(name) else match[0]

    text = masked(text)
    if "env(" in text or "=" in text or "--" in text:
        for pattern in _NAMED_VALUES:
            text = re.sub(pattern, hide, text)
    return text


def masked_random_runs(text: str) -> str:
    """Mask each long run of letters and digits, which may be a key. The length stays the same."""
    return re.sub(_RANDOM_RUN, stars, text)


def _forms_for(text: str) -> re.Pattern[str]:
    return _forms(tuple([mark for mark in _FORMS if mark in text]))


@cache
def _forms(marks: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(_FORMS[mark] for mark in marks) or r"\A(?!)")


def stars(match: re.Match[str]) -> str:
    return "*" * len(match[0])


class Secrets:
    """The secret values in use. Servers and stack traces often quote them back."""

    def __init__(self) -> None:
        self._keys: set[str] = set()
        self._private: set[str] = set()
        self._arguments: deque[str] = deque(maxlen=_REMEMBERED_ARGUMENTS)

    def add_keys(self, *keys: str | None) -> None:
        """Add the operator's secrets, which no caller or model may see."""
        self._keys.update(filter(None, keys))

    def add_private(self, values: Mapping[str, bool]) -> None:
        """Add a function's private values. Known secrets count as keys.

        The others, such as a bucket's name, are masked in errors and logs but not in results.
        """
        for value, is_secret in values.items():
            if len(value.strip()) >= _SHORTEST_PRIVATE:
                (self._keys if is_secret else self._private).add(value)
                self._private.update(_inner_secrets(value))

    def add_argument(self, value: str) -> None:
        """Add a secret that a caller passed. It is masked in errors and logs, not in results."""
        self._arguments.append(value)

    def mask(self, text: str) -> str:
        """Mask every secret in an error, a trace or a log line.

        A deployed function may hold keys that are not set here, so well-known forms go too.
        """
        text = _without(text, {*self._keys, *self._private, *self._arguments.copy()})
        return masked(re.sub(_QUERY_VALUE, _without_secret_value, text))

    def mask_error(self, value: Any) -> Any:
        """Like `mask`, for the JSON value of a failure."""
        return _map_texts(value, self.mask)

    def mask_keys(self, text: str) -> str:
        """Mask the operator's secrets in a part of a request."""
        return _without(text, self._keys.copy())

    def mask_result(self, value: Any) -> Any:
        """Mask the operator's secrets in a JSON value. Short ones stay, to keep data intact."""
        keys = [key for key in self._keys.copy() if len(key) >= _SHORTEST_UNIQUE]
        return _map_texts(value, lambda text: _without(text, keys)) if keys else value


def _map_texts(value: Any, mask: Callable[[str], str]) -> Any:
    def visit(item: Any) -> Any:
        if isinstance(item, str):
            return mask(item)
        if isinstance(item, dict):
            return dict(zip(map(visit, item), map(visit, item.values()), strict=True))
        if isinstance(item, list):
            return list(map(visit, item))
        is_long_number = isinstance(item, int) and len(str(item)) >= _SHORTEST_UNIQUE
        return MASK if is_long_number and mask(str(item)) == MASK else item

    return visit(value)


def _inner_secrets(value: str) -> Iterator[str]:
    """Yield the parts of a value that an error may quote without the rest."""
    from urllib.parse import unquote

    parts = [part for pattern in _INNER_SECRETS for part in re.findall(pattern, value)]
    named = re.findall(r"""(\w{1,80})["']?\s*[=:]\s*["']?(?!//)([^\s&;,"']{4,})""", value)
    parts += (text for name, text in named if is_secret_name(name))
    for part in parts:
        yield from (part, unquote(part))


def _without_secret_value(pair: re.Match[str]) -> str:
    return f"{pair[1]}={MASK}" if is_secret_name(pair[1]) else pair[0]


def _without(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        for spelling, hint in _spellings(secret):
            if hint in text:
                text = _pattern(spelling).sub(MASK, text)
    return text


@lru_cache(maxsize=2 * _REMEMBERED_ARGUMENTS)
def _spellings(secret: str) -> list[tuple[str, str]]:
    """The texts that give a secret away, each with a part that no escaping changes."""
    # Logs arrive line by line, and base64 depends on where in a longer text the secret starts.
    others = [line.strip() for line in secret.splitlines()]
    content = secret.strip().encode(errors="replace")
    others.append(b64encode(content).decode())
    for skipped in range(3):
        whole_groups = content[skipped : len(content) - (len(content) - skipped) % 3]
        encoded = b64encode(whole_groups).decode()
        others += (encoded, encoded.replace("+", "-").replace("/", "_"))
    texts = [secret.strip() or secret, *(t for t in others if len(t) >= _SHORTEST_UNIQUE)]
    return [(text, max(re.split("[^A-Za-z0-9]+", text), key=len)) for text in dict.fromkeys(texts)]


@lru_cache(maxsize=1024)
def _pattern(secret: str) -> re.Pattern[str]:
    pattern = "".join(map(_escaped_forms, secret))
    if len(secret) < _SHORTEST_UNIQUE:  # Only as a whole word: `23` must not damage `1234`.
        pattern = f"(?:(?<![A-Za-z0-9])|(?<=%3[ADad])){pattern}(?![A-Za-z0-9])"
    return re.compile(pattern)


@cache
def _escaped_forms(character: str) -> str:
    """Match a character as URLs, JSON, string literals and HTML write it, also when nested."""
    if character.isascii() and character.isalnum():
        return character
    code, content = ord(character), character.encode(errors="replace")
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    slashes = r"\\{1,4}"
    forms = [
        "".join(f"%(?:25)?{byte:02x}" for byte in content),
        "".join(f"{slashes}x{byte:02x}" for byte in content),
        "".join(f"{slashes}u{unit}" for unit in units),
        f"&#0*{code};|&#x0*{code:x};",
    ]
    named = {" ": r"\+", "\n": f"{slashes}n", "\r": f"{slashes}r", "\t": f"{slashes}t"}
    named |= {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"}
    forms += [named[character]] if character in named else []
    return rf"(?:(?i:{'|'.join(forms)})|\\{{0,3}}{re.escape(character)})"
