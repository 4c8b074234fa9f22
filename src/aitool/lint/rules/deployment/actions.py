"""Rules for actions: the steps that `s` runs before and after a command."""

import os
from collections.abc import Iterator

from aitool import lazy
from aitool.documents import edits
from aitool.lint.finding import Finding, Severity
from aitool.lint.rule import Code, DeploymentFile, rule
from aitool.lint.wording import quote
from aitool.project.deployment import Deployment
from aitool.project.settings import Setting
from aitool.spelling import closest, is_slip

_HOOKS = ("pre", "post", "success", "fail", "complete")
_COMMANDS = ("deploy", "remove", "invoke", "build", "local", "plan", "info", "logs", "sync")
_KINDS = ("run", "plugin", "component")
_INSTALL = lazy.regex(
    r"npm (install|i|ci)( -[\w=:/.-]+)*"
    r"|(python3? -m )?pip3? install( -r (\./)?requirements\.txt| (-t|--target) \./?| -i \S+| -U)+"
)
_BUILD_OUTPUT = lazy.regex(
    r"(^|[/_-])(target|dist|build|out|output|bin|package|deploy)(/|$)|(^|/)\.\w|\.(zip|jar|war)$"
)


def looks_built(path: str) -> bool:
    return _BUILD_OUTPUT.search(path) is not None


def hooks(deployment: Deployment, resource: str | None = None) -> Iterator[tuple[str, Setting]]:
    """Yield the file's hooks, then those of `resource`, or of all resources if it is None."""
    yield from deployment.settings["actions"].items()
    for name in deployment.props if resource is None else [resource]:
        yield from deployment.resources[name]["actions"].items()


def steps_before(code: Code) -> list[Setting]:
    own = hooks(code.deployment, code.function.resource)
    return [step for key, steps in own if key.startswith("pre-") for step in steps]


def has_own_build(code: Code) -> bool:
    """Whether a step before the deploy does more than install the listed packages."""
    return not all(
        is_scaffold_plugin(step) or _INSTALL.fullmatch(step["run"].text.strip())
        for step in steps_before(code)
    )


def is_scaffold_plugin(step: Setting) -> bool:
    return step["plugin"].text.endswith("/pre-deploy.cjs")


@rule("action-hook", Severity.ERROR)
def action_hook(file: DeploymentFile) -> Iterator[Finding]:
    """An action's key is not HOOK-COMMAND, so its steps never run.

    HOOK is pre, post, success, fail or complete.

    Bad:
        # s.yaml: resources.demo.actions
        pre_deploy: [{run: npm install}]
    Good:
        # s.yaml: resources.demo.actions
        pre-deploy: [{run: npm install}]
    """
    for key, steps in hooks(file.deployment):
        hook, _, command = key.partition("-")
        if hook in _HOOKS and command in _COMMANDS:
            continue
        meant = closest(key, (f"{h}-{c}" for h in _HOOKS for c in _COMMANDS))
        is_certain = meant is not None and is_slip(key, meant)
        if is_certain or hook not in _HOOKS or not command:
            fix = edits.rename_key(steps.node, meant) if meant and is_certain else None
            help = (
                f"did you mean `{meant}`?" if is_certain else f"start it with {', '.join(_HOOKS)}"
            )
            yield Finding(
                steps.node.key_place, f"`{key}` is not a valid hook, so it never runs", help, fix
            )


@rule("action-step", Severity.ERROR)
def action_step(file: DeploymentFile) -> Iterator[Finding]:
    """A step of an action has nothing to do, or runs in a folder that does not exist.

    A missing folder is a warning if an earlier step may create it.

    Bad:
        # s.yaml: resources.demo.actions
        pre-deploy: [{run: npm install, path: ./cod}]
    Good:
        # s.yaml: resources.demo.actions
        pre-deploy: [{run: npm install, path: ./code}]
    """
    for key, steps in hooks(file.deployment):
        for index, step in enumerate(steps):
            keys = [name for name, _ in step.items()]
            if keys and not any(name in _KINDS or closest(name, _KINDS, 0.65) for name in keys):
                message = "this step has no `run`, `plugin` or `component`"
                yield Finding(step, message, "add one; `path` goes in the same item as its `run`")
            folder = step["path"]
            is_late = index > 0 or not key.startswith("pre-")
            if is_late and looks_built(folder.text):
                continue
            if folder.text and not os.path.isdir(file.deployment.folder / folder.text):
                severity = Severity.WARNING if is_late else None
                message = f"the step runs in {quote(folder)}, which is not a folder"
                yield Finding(folder, message, "give a path relative to s.yaml", level=severity)
