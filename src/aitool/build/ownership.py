"""Decides from the stamps whose function or gateway something is. Every command asks here."""

from collections.abc import Mapping, Set

from aitool.build.stamp import Stamp, owner_of, project_of
from aitool.project import Project
from aitool.project.record import Address, file_key

ANOTHER_OWNER = "another project, file or set of parameters"


class Ownership:
    """One copy of a project. `declared` are its functions, and `stamps` those of the account."""

    def __init__(
        self,
        project: Project,
        env: str | None,
        declared: Set[Address],
        stamps: Mapping[Address, Stamp],
    ) -> None:
        self._project, self._owner, self._env = project_of(project), owner_of(project), env
        self._old_owner = owner_of(project, ("functionName",))
        """The owner in a stamp of three digests, which has no project."""
        self._is_s_yaml = file_key(project.files.deployment) is None
        functions = {a: s for a, s in stamps.items() if s.env == env and not s.is_gateway}
        self._sharing = {(s.project, s.owner) for a, s in functions.items() if a in declared}
        # The owner changes when a new function's name has another parameter. If s.yaml still has
        # every function of an owner, that owner was this copy.
        others = {s.owner for address, s in functions.items() if address not in declared}
        self._earlier = {owner for _, owner in self._sharing} - others

    def is_foreign(self, stamp: Stamp | None) -> bool:
        """Whether another project, file or environment has deployed a function of s.yaml."""
        if stamp is None:
            return False
        if stamp.env != self._env:
            return True
        return stamp.project != self._project if stamp.project else stamp.owner != self._old_owner

    def owns(self, stamp: Stamp) -> bool:
        """Whether this copy has deployed a gateway, or a function that s.yaml does not have."""
        # A stamp without a project does not say which of several files it came from.
        is_exact = stamp.owner == self._owner if stamp.project else self._is_s_yaml
        return not self.is_foreign(stamp) and (is_exact or stamp.owner in self._earlier)

    def shares_functions(self, stamp: Stamp) -> bool:
        """Whether the stamp's owner has also deployed a function of s.yaml."""
        return stamp.env == self._env and (stamp.project, stamp.owner) in self._sharing
