"""One deploy: finds what it will change, runs `s deploy`, checks the result and records it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from aitool.build.arguments import Arguments
from aitool.build.cloud import LiveFunction
from aitool.build.differences import differences, essential_differences, extra_triggers
from aitool.build.last_action import check_exact, plugin_environment, with_last_action
from aitool.build.masking import OutputFilter
from aitool.build.plan import missing_secret
from aitool.build.serverless_devs import Output
from aitool.build.site import Site, SiteFunction, pick
from aitool.build.stamp import MAX_DESCRIPTION, Stamp
from aitool.build.workspace import Build
from aitool.diff.snapshots import Release
from aitool.errors import AitoolError, ProjectError
from aitool.files import write_atomic
from aitool.project.discovery import DEPLOYMENT_NAMES
from aitool.project.installer import plugin_variables
from aitool.project.record import Address, read_record
from aitool.project.settings import Setting


@dataclass
class FunctionChange:
    """What a deploy does to one function."""

    function: SiteFunction
    stamp: Stamp
    before: LiveFunction | None
    settings: list[str]
    """The settings that change."""
    kept_logs: dict[str, Any]
    """A log configuration that s.yaml does not have, and that is kept."""
    extra_triggers: list[str] = field(default_factory=list)
    after: LiveFunction | None = None
    faults: list[str] = field(default_factory=list)
    """Why it does not count as deployed."""

    @property
    def action(self) -> Literal["create", "update"]:
        return "update" if self.before else "create"

    @property
    def has_new_code(self) -> bool:
        return not (self.before and (old := self.before.stamp) and old.code == self.stamp.code)


class Rollout:
    """Creating it reads the account and changes nothing."""

    def __init__(
        self, site: Site, arguments: Arguments, *, take_over: bool, checks_packages: bool
    ) -> None:
        self._site, self._arguments, self._checks_packages = site, arguments, checks_packages
        deployment, declared = site.deployment, site.declared
        check_exact(deployment)
        for problem in deployment.problems:
            if problem.kind == "unset-variable":  # Only a warning where nothing is deployed.
                raise problem
        known = {function.resource for function in declared}
        if arguments.methods:
            # A resource of another component can be named too.
            others = [name for name in arguments.methods if deployment.resources[name].is_set]
            chosen = pick(declared, (name for name in arguments.methods if name not in others))
            named = {*others, *(function.resource for function in chosen)}
        else:
            flow = deployment.settings["flow"]["deploy"]
            named = {step.text for step in flow.walk()} if flow.is_set else {*deployment.props}
        self._resources = [name for name in deployment.props if name in named]
        self.unchecked = [name for name in self._resources if name not in known]
        """Resources of other components, and functions whose name only `s` can work out."""
        orphans = site.orphans()
        self._live = site.read([*declared, *orphans])
        self.orphans = [function for function in orphans if function.address in self._live]
        self.changes = [self._change(f) for f in declared if f.resource in named]
        if not take_over:
            self._refuse_overwriting()
        for change in self.changes:
            self._check_secrets(change)
        targets = {change.function.resource: change.function.address for change in self.changes}
        is_whole = not arguments.methods and named >= deployment.props.keys()
        self.release = Release(site.plan.checked_path, site.plan.entry, targets, is_whole=is_whole)

    @property
    def needs_confirmation(self) -> bool:
        """Whether settings of an existing function change, or may do so."""
        functions = self._site.deployment.functions
        is_unknown = any(name in functions for name in self.unchecked)
        return is_unknown or any(change.settings for change in self.changes)

    @property
    def absent(self) -> list[str]:
        """The resources whose functions neither exist nor are part of this deploy."""
        there = self._live.keys() | {change.function.address for change in self.changes}
        return [f.resource for f in self._site.declared if f.address not in there]

    @property
    def behind(self) -> list[SiteFunction]:
        """The functions that exist, and whose code may still differ from the source afterwards."""
        site = self._site
        updated = [] if self._arguments.is_partial else [c.function for c in self.changes]
        return [
            function
            for function in site.declared
            if function not in updated and (live := self._live.get(function.address))
            if not live.stamp or live.stamp.code != site.source_stamps.of(function.resource).code
        ]

    def run(self, build: Build, output: Output) -> int:
        """Run `s deploy` and return its exit code. Whatever happens, the record stays true."""
        code = None
        self.release.begin()
        try:
            return (code := self._run_s(build, output))
        finally:
            if (path := self._arguments.output_file) and path.is_file():
                lines = path.read_text(encoding="utf-8", errors="replace").split("\n")
                write_atomic(path, "\n".join(map(OutputFilter(self._site.secrets), lines)))
            self._check_and_record(has_failed=code != 0)

    def _change(self, function: SiteFunction) -> FunctionChange:
        props = self._site.deployment.props[function.resource]
        stamp = self._site.source_stamps.of(function.resource)
        if not (live := self._live.get(function.address)):
            return FunctionChange(function, stamp, None, [], {})
        settings = list(differences(props, live, self._site.is_known))
        if not settings and live.stamp and live.stamp.settings != stamp.settings:
            settings = ["other settings"]
        kept_logs = {} if props["logConfig"].is_set else live.log_config
        return FunctionChange(
            function, stamp, live, settings, kept_logs, extra_triggers(props, live)
        )

    def _check_secrets(self, change: FunctionChange) -> None:
        """Stop if a deployed value would change only because a secret parameter was not given."""
        site = self._site
        props = site.deployment.props[change.function.resource]
        for name in site.plan.missing_secrets:

            def is_known(setting: Setting, name: str = name) -> bool:
                return site.is_known(setting) or (setting.is_known and name in setting.params)

            if change.before and {*differences(props, change.before, is_known)} - {
                *change.settings
            }:
                raise missing_secret(name)

    def _refuse_overwriting(self) -> None:
        owners = dict(self._functions_of_other_environments())
        for change in self.changes:
            if change.before and (stamp := change.before.stamp):
                owners[change.function.address] = stamp.env  # It is newer than any record.
            owner = owners.get(change.function.address, self._site.plan.env)
            if change.before and owner != self._site.plan.env:
                whose = f"environment `{owner}`" if owner else "deployment without an environment"
                raise ProjectError(
                    f"{change.function.address} belongs to the {whose}, and would be overwritten",
                    help="give each environment its own functionName in env.yaml, such as "
                    "${source.functionName}-${this.name}; or pass --take-over to move it here",
                    code="environment-clash",
                )
            if change.before and self._site.ownership.is_foreign(change.before.stamp):
                raise ProjectError(
                    f"{change.function.address} was deployed from another project or file, "
                    "and would be overwritten",
                    help="give this function another functionName; "
                    "or, if you have renamed the project or its file, pass --take-over once",
                    code="project-clash",
                )

    def _functions_of_other_environments(self) -> Iterator[tuple[Address, str | None]]:
        plan = self._site.plan
        for entry in read_record(plan.project.root).deployments:
            if entry.env != plan.env and entry.is_in(plan.account, plan.access):
                yield from ((f.address, entry.env) for f in self._site.functions_of(entry))

    def _run_s(self, build: Build, output: Output) -> int:
        site, arguments, deployment = self._site, self._arguments, self._site.deployment
        changes = {change.function.resource: change for change in self.changes}
        functions = {
            name: {
                "stamp": str(self._stamp_to_set(name, changes.get(name))),
                "logConfig": changes[name].kept_logs or None if name in changes else None,
                "checksPackages": self._checks_packages and arguments.uploads_code,
                "endpoint": site.cloud.endpoint(changes[name].function.address)
                if name in changes and deployment.props[name]["endpoint"].is_set
                else None,
            }
            for name in self._resources
            if name in deployment.functions
        }
        s, access = site.s(output, plugin_variables() | plugin_environment(deployment, functions))
        file = deployment.document.path.name
        words = ["deploy", *arguments.others, *access]
        words += ["--env", site.plan.env] if site.plan.env else []
        words += [] if file in DEPLOYMENT_NAMES else ["-t", file]
        # Without -y, fc3 exits with 0 and deploys nothing when a setting has changed.
        words.append("-y")
        with with_last_action(deployment, build.folder, list(functions), arguments.skip_actions):
            for only in ([name] for name in self._resources) if arguments.methods else [[]]:
                if code := s.run([*only, *words], build.folder, deployment.props):
                    return code
        return 0

    def _stamp_to_set(self, resource: str, change: FunctionChange | None) -> Stamp:
        stamp = change.stamp if change else self._site.source_stamps.of(resource)
        if not self._arguments.is_partial:
            return stamp
        # A stamp must not claim the parts that are left as they were.
        old = change.before.stamp if change and change.before else None
        code, settings = (old.code, old.settings) if old else ("0" * 8, "0" * 8)
        return stamp._replace(code=code, settings=settings)

    def _check_and_record(self, has_failed: bool) -> None:
        site, plan = self._site, self._site.plan
        try:
            now = site.read(change.function for change in self.changes)
        except AitoolError as error:
            # Any of them may exist now. `info` and `remove` ask the account which do.
            known = [*site.declared, *(f for f in self.orphans if f.is_recorded)]
            plan.record_deployment([function.to_record() for function in known])
            error.message = f"`s deploy` has run, but its result is unknown: {error.message}"
            error.help, error.exit_code = "run `aitool info` to see what is deployed", 1
            raise
        for change in self.changes:
            change.after = now.get(change.function.address)
            change.faults = list(self._faults(change, has_failed))
        done = [] if self._arguments.is_partial else [c for c in self.changes if not c.faults]
        untouched = [c.function.resource for c in self.changes if c.after == c.before]
        self.release.finish([c.function.resource for c in done], untouched)
        exists = self._live.keys() - {c.function.address for c in self.changes} | now.keys()
        live = self._live | now
        present = [
            function
            for function in site.declared
            if function.address in exists
            if not site.ownership.is_foreign(live[function.address].stamp)
        ]
        # A resource that has not arrived at its new address is still served by its old function.
        moved = {function.resource for function in site.declared if function not in present}
        recorded = [function for function in self.orphans if function.is_recorded]
        newest = {function.resource: function for function in recorded}
        for function in recorded:
            function.is_pinned = (
                function.resource in moved and newest[function.resource] is function
            )
        if any(c.after != c.before or not c.faults for c in self.changes) or not self.changes:
            plan.record_deployment([function.to_record() for function in (*recorded, *present)])
        self.orphans = [function for function in self.orphans if not function.is_pinned]

    def _faults(self, change: FunctionChange, has_failed: bool) -> Iterator[str]:
        props = self._site.deployment.props[change.function.resource]
        if not change.after:
            yield "it does not exist"
        elif self._arguments.is_partial:
            yield from ["`s` failed"] * has_failed
        else:
            compare = differences if has_failed else essential_differences
            found = list(compare(props, change.after, self._site.is_known))
            yield from (f"{setting.partition(' (')[0]} differs" for setting in found)
            description = props["description"]
            has_room = len(f"{description.text} {change.stamp}") <= MAX_DESCRIPTION
            if description.is_known and has_room and change.after.stamp != change.stamp:
                yield "it was not updated"
