"""What callers saw of each deployed function.

There is one file for each function, so a deploy of some functions leaves the others' files true.
The deployment record says which functions make up a deployment.
"""

import hashlib
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from aitool.diff.changes import find_changes
from aitool.diff.contract import MethodContract, open_version, read_contracts
from aitool.diff.report import ToolChange
from aitool.errors import AitoolError, ProjectError
from aitool.files import shown, write_atomic
from aitool.project import Inputs, Project
from aitool.project.record import WORK_FOLDER, Address, RecordedDeployment, RecordedFunction
from aitool.schema.walk import Schema

FORMAT = 1


class Snapshots:
    """The snapshots of the functions in the account of one deployment."""

    def __init__(self, root: Path, deployment: RecordedDeployment) -> None:
        self._folder = root / WORK_FOLDER / "snapshots"
        self._account = deployment.account or deployment.access

    def read(self, address: Address) -> list[MethodContract] | None:
        if not (path := self._path(address)).is_file():
            return None
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
            if stored["format"] == FORMAT and stored["digest"] == _digest(stored["content"]):
                definitions = stored["content"]["definitions"]
                return [
                    MethodContract(**method | {"definitions": definitions[method["definitions"]]})
                    for method in stored["content"]["methods"]
                ]
        except (ValueError, LookupError, TypeError):
            pass
        raise ProjectError(
            f"{shown(path)}, the snapshot of {address}, is damaged or from a newer aitool",
            help="deploy again to replace it, or compare with a git ref: `aitool diff HEAD`",
        )

    def write(self, address: Address, contracts: list[MethodContract]) -> None:
        shared: dict[int, Mapping[str, Schema]] = {
            id(c.definitions): c.definitions for c in contracts
        }
        indexes = {key: index for index, key in enumerate(shared)}
        methods = [vars(c) | {"definitions": indexes[id(c.definitions)]} for c in contracts]
        content = {"methods": methods, "definitions": list(shared.values())}
        stored = {"format": FORMAT, "digest": _digest(content), "content": content}
        write_atomic(self._path(address), json.dumps(stored) + "\n", private=True)

    def forget(self, address: Address) -> None:
        self._path(address).unlink(missing_ok=True)

    def _path(self, address: Address) -> Path:
        return self._folder / f"{_digest([self._account, *address])[:16]}.json"


def serving(deployment: RecordedDeployment) -> list[RecordedFunction]:
    """List the function that gets the calls for each resource. A renamed one has several."""
    ordered = sorted(deployment.functions, key=lambda function: function.pinned)
    return list({function.resource: function for function in ordered}.values())


def open_for(start: Path, deployment: RecordedDeployment, given: Mapping[str, str]) -> Project:
    """Open the project as the next deploy would see it, but without secrets."""
    kept = {n: value for n, value in deployment.params.items() if n not in deployment.defaulted}
    config = {"AccountID": deployment.account} if deployment.account else {}
    env = deployment.env or ""  # Not the default that `s env default` may have stored since.
    inputs = Inputs({**kept, **given}, env, suffix=deployment.suffix, config=config)
    return open_version(start, inputs)


class Release:
    """What one deploy changes for callers. Call `begin` before the deploy, and `finish` after it.

    `deployment` has the inputs of this deploy, and the functions of the last one. `targets` says
    where each resource goes, and `is_whole` that no resource is left out.
    """

    def __init__(
        self,
        start: Path,
        deployment: RecordedDeployment,
        targets: Mapping[str, Address],
        *,
        is_whole: bool,
    ) -> None:
        project = open_for(start, deployment, {})
        self._snapshots = Snapshots(project.root, deployment)
        self._targets, self._is_whole, self._earlier = targets, is_whole, deployment.functions
        self._before = {address: self._stored(address) for address in targets.values()}
        self._contracts: list[MethodContract] | None = None
        self.breaking: list[ToolChange] = []
        try:
            self._contracts, origins = read_contracts(project) if project.descriptions else ([], {})
        except AitoolError:
            return  # With --ignore, a description that cannot be read can be deployed.
        replaced = (f for f in serving(deployment) if is_whole or f.resource in targets)
        old = [contract for f in replaced for contract in self._stored(f.address) or ()]
        changes = find_changes(old, self._contracts, origins)
        # A function with a new name or region is a new one. The old one keeps its callers.
        kept = (change for change in changes if change.kind not in ("function", "region"))
        self.breaking = [change for change in kept if change.level == "breaking"]

    def begin(self) -> None:
        """Remove the snapshots that are about to change, in case the deploy is interrupted."""
        for resource, address in self._targets.items():
            old, new = self._before[address], self._of(resource)
            if old is None or new is None or find_changes(old, new, {}):
                self._snapshots.forget(address)

    def finish(self, deployed: Collection[str], untouched: Collection[str]) -> None:
        """Store what these resources now serve. Any other may be a mix of both versions."""
        for resource, address in self._targets.items():
            old = self._before[address] if resource in untouched else None
            if (contracts := self._of(resource) if resource in deployed else old) is not None:
                self._snapshots.write(address, contracts)
        if self._is_whole and len(deployed) == len(self._targets):
            # The user has agreed to drop the methods of the functions that s.yaml no longer has.
            for function in self._earlier:
                if function.resource not in self._targets:
                    self._snapshots.write(function.address, [])

    def _of(self, resource: str) -> list[MethodContract] | None:
        return self._contracts and [c for c in self._contracts if c.resource == resource]

    def _stored(self, address: Address) -> list[MethodContract] | None:
        with suppress(ProjectError):  # The deploy replaces a damaged file.
            return self._snapshots.read(address)
        return None


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
