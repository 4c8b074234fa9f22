"""Rules for a function's triggers, and whether they allow its methods to be called."""

from collections.abc import Iterator

from aitool import lazy
from aitool.documents import Node, edits
from aitool.lint.finding import Finding, Severity
from aitool.lint.rule import Resource, rule
from aitool.lint.wording import quote
from aitool.project.openapi.api import Operation
from aitool.project.settings import Setting
from aitool.project.triggers import (
    BEARER_TOKEN_RULE,
    MAX_BEARER_TOKENS,
    TRIGGER_VERBS,
    HttpTrigger,
    http_triggers,
    is_bearer_token,
    json_object,
)
from aitool.spelling import closest, has_likeness

_NEED_A_SOURCE = ("oss", "log", "mns_topic", "cdn_events", "tablestore")
_CRON = lazy.regex(r"(CRON_TZ=\S+\s+)?(@every\s+\S+|@[a-z]+|(\S+\s+){5}\S+)")


def _http_triggers(resource: Resource) -> list[tuple[HttpTrigger, Setting]]:
    """List the HTTP triggers, each with its entry in s.yaml."""
    entries = resource.props["triggers"]
    return [(trigger, entries[trigger.position]) for trigger in http_triggers(entries.value)]


def _operations(resource: Resource) -> list[Operation]:
    return [
        operation
        for description in resource.project.descriptions_of(resource.function.resource)
        for operation in (description.api.operations if description.api else ())
    ]


@rule("trigger-config", Severity.ERROR)
def trigger_config(resource: Resource) -> Iterator[Finding]:
    """Triggers conflict, or a trigger is missing a setting that its type needs.

    Names must be unique, and a version or alias has at most one HTTP trigger. jwt, bearer and basic
    need an `authConfig`, and a cron expression has six fields.

    Bad:
        # s.yaml: resources.demo.props
        triggers:
          - {triggerName: web, triggerType: http, triggerConfig: {authType: jwt}}
    Good:
        # s.yaml: resources.demo.props
        triggers:
          - {triggerName: web, triggerType: http, triggerConfig: {authType: function}}
    """
    qualifiers: set[str] = set()
    for http, entry in _http_triggers(resource):
        if http.qualifier in qualifiers and entry["qualifier"].is_known:
            message = "a version or alias can have only one HTTP trigger"
            help = "merge the two, or set another `qualifier`"
            yield Finding(entry["triggerType"].node, message, help)
        qualifiers.add(http.qualifier)
    names: set[str] = set()
    for trigger in resource.props["triggers"]:
        name, kind = trigger["triggerName"], trigger["triggerType"]
        config = trigger["triggerConfig"]
        if name.text and name.text in names:
            yield Finding(name.node, f"two triggers are named {quote(name)}", "rename one")
        names.add(name.text)
        if (
            config["authType"].value in ("jwt", "bearer", "basic")
            and not config["authConfig"].is_set
        ):
            help = "add `authConfig` with the keys, tokens or users to accept"
            yield Finding(config["authType"].node, "this authType needs an `authConfig`", help)
        if kind.value in _NEED_A_SOURCE and not trigger["sourceArn"].is_set:
            message = f"a trigger of type {kind.text} needs a `sourceArn`"
            yield Finding(kind.node, message, "add the ARN of the source", level=Severity.WARNING)
        if (cron := config["cronExpression"]).text and not _CRON.fullmatch(cron.text.strip()):
            help = "write second, minute, hour, day, month and weekday, as in `0 0 8 * * *`"
            yield Finding(cron, "a cron expression needs six fields", help, level=Severity.WARNING)


@rule("bearer-token", Severity.ERROR)
def bearer_token(resource: Resource) -> Iterator[Finding]:
    """The tokens of a trigger with `authType: bearer` break a limit of Function Compute.

    A trigger has 1 to 20 tokens, each with its own name. A token has 32 to 128 letters, digits and
    `+ / = - ~ .`, so no underscore. `openssl rand -hex 32` makes a valid one.

    Bad:
        # s.yaml: resources.demo.props.triggers.0.triggerConfig
        authType: bearer
        authConfig: {opaqueTokenConfig: {tokens: [{tokenName: ci, tokenData: short}]}}
    Good:
        # s.yaml: resources.demo.props.triggers.0.triggerConfig
        authType: bearer
        authConfig: {opaqueTokenConfig: {tokens: [{tokenName: ci, tokenData: "${env('TOKEN')}"}]}}
    """
    for trigger, entry in _http_triggers(resource):
        tokens = json_object(trigger.auth_config.get("opaqueTokenConfig")).get("tokens")
        if trigger.auth_type != "bearer" or not isinstance(tokens, list):
            continue
        config = entry["triggerConfig"]["authConfig"]

        def at(*path: str | int, config: Setting = config) -> Node:
            """An `authConfig` that is a JSON string has no places inside it."""
            return (config if config.text else config.at(("opaqueTokenConfig", *path))).node

        if not 1 <= len(tokens) <= MAX_BEARER_TOKENS:
            message = f"a trigger needs 1 to {MAX_BEARER_TOKENS} tokens, and has {len(tokens)}"
            yield Finding(at("tokens"), message, "remove some" if tokens else "add one")
        names = set()
        for index, token in enumerate(map(json_object, tokens)):
            name, data = token.get("tokenName"), token.get("tokenData")
            if isinstance(data, str | int) and not is_bearer_token(str(data)):
                message = f"token {index + 1} must be {BEARER_TOKEN_RULE}"
                help = "make a new one, for example with `openssl rand -hex 32`"
                yield Finding(at("tokens", index, "tokenData"), message, help)
            if isinstance(name, str):
                if name in names:
                    message = f"token {index + 1} has the same name as an earlier one"
                    yield Finding(at("tokens", index, "tokenName"), message, "rename it")
                names.add(name)


@rule("no-http-trigger", Severity.ERROR)
def no_http_trigger(resource: Resource) -> Iterator[Finding]:
    """A toolset's function has no HTTP trigger, so its operations have no URL.

    It is a warning if the trigger rejects calls from the internet.

    Bad:
        # s.yaml: resources.demo.props
        triggers: null
    Good:
        # s.yaml: resources.demo.props
        triggers:
          - {triggerName: web, triggerType: http, triggerConfig: {authType: function}}
    """
    props = resource.props
    if not (operations := _operations(resource)) or not isinstance(props.value, dict):
        return
    if props["customDomain"].is_set:
        return
    for trigger, entry in (triggers := _http_triggers(resource)):
        if trigger.is_internal:
            at = entry["triggerConfig"]["disableURLInternet"]
            message = "the tool cannot be called from the internet"
            help = "set it to false, unless all callers are in the same region"
            yield Finding(at, message, help, level=Severity.WARNING)
    if triggers:
        return
    kinds = [trigger["triggerType"] for trigger in props["triggers"]]
    is_unclear = any(not kind.text or closest(kind.text, ["http"]) for kind in kinds)
    is_unclear |= not props["triggers"].is_set and has_likeness(props.value, "triggers")
    is_unclear |= not isinstance(props["triggers"].value, list | None)
    if is_unclear:
        return
    verbs = ", ".join(dict.fromkeys(operation.verb for operation in operations))
    yield Finding(
        props["triggers"],
        f"{resource.function.resource} has no HTTP trigger, so its operations have no URL",
        "decide who may call it (authType `function` means signed), and add `triggers: "
        f"[{{triggerName: http, triggerType: http, triggerConfig: {{authType: function, "
        f"methods: [{verbs}]}}}}]`",
    )


@rule("trigger-methods", Severity.ERROR)
def trigger_methods(resource: Resource) -> Iterator[Finding]:
    """The HTTP trigger does not allow the HTTP method of an operation.

    `--fix` adds it, unless the trigger is anonymous or shares its list with another.

    Bad:
        # s.yaml: resources.demo.props
        triggers:
          - {triggerName: web, triggerType: http, triggerConfig: {methods: [GET]}}
    Good:
        # s.yaml: resources.demo.props
        triggers:
          - {triggerName: web, triggerType: http, triggerConfig: {methods: [GET, POST]}}
    """
    for trigger, entry in _http_triggers(resource):
        config = entry["triggerConfig"]
        methods = config["methods"]
        allowed = [method.text for method in methods]
        if not allowed or not all(verb in TRIGGER_VERBS for verb in allowed):
            continue
        is_shared = resource.deployment.uses[methods[0].origin.place] > 1
        is_signed = config["authType"].is_known and trigger.auth_type != "anonymous"
        may_grow = is_signed and not is_shared and "{{" not in methods.origin.place.text
        refused = {o.verb: o for o in reversed(_operations(resource)) if o.verb not in allowed}
        for verb, operation in refused.items():
            is_safe = may_grow and verb in TRIGGER_VERBS
            yield Finding(
                methods,
                f"the trigger does not allow {operation}",
                f"add {verb} to `methods`" if verb in TRIGGER_VERBS else "use another method",
                edits.add_item(methods.origin, verb) if is_safe else None,
            )


@rule("anonymous-trigger", Severity.WARNING)
def anonymous_trigger(resource: Resource) -> Iterator[Finding]:
    """Anyone who learns the URL can call the tool, at your cost and with its permissions.

    It is a note for a function that is not a tool, such as a website.

    Bad:
        # s.yaml: resources.demo.props
        triggers:
          - {triggerName: web, triggerType: http, triggerConfig: {authType: anonymous}}
    Good:
        # s.yaml: resources.demo.props
        triggers:
          - {triggerName: web, triggerType: http, triggerConfig: {authType: function}}
    """
    for trigger, entry in _http_triggers(resource):
        if trigger.auth_type == "anonymous" and not trigger.is_internal:
            yield Finding(
                entry["triggerConfig"]["authType"],
                "anyone on the internet can call this function",
                "use authType function, bearer, jwt or basic",
                level=None if resource.project.description_paths else Severity.NOTE,
            )
