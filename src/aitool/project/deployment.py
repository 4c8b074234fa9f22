"""s.yaml with its base file, templates, environment and variables applied."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from aitool.documents import Document, DocumentError, Place, limits, read
from aitool.documents.scalars import as_text
from aitool.errors import ProjectError
from aitool.files import shown
from aitool.model import FcFunction
from aitool.project.environment import check_own, default_environment, environment
from aitool.project.parameters import BUILT_IN, Inputs, Parameters
from aitool.project.settings import Setting, from_node, merge, without_nulls
from aitool.project.variables import MAX_SIZE, Functions, Resolver, VariableScope
from aitool.secrets import is_secret_name
from aitool.spelling import suggest

SHARED_CODE = "common-util"


class Deployment:
    """The resolved s.yaml. `problems` lists each `${...}` that `s` could not resolve."""

    def __init__(
        self,
        path: Path,
        root: Path,
        read_template: Callable[[Path], Document],
        parameters: Parameters,
        inputs: Inputs,
    ) -> None:
        self.folder = path.parent
        self.document = read_template(path)
        self.documents = [self.document]
        """s.yaml, then the base file or the environments file if one is used."""
        self.problems: list[DocumentError] = []
        self._parameters = parameters
        self.written = self._as_written(self.document)
        self.variables = environment([Path.cwd(), *self._written_code(), self.folder, root])
        secrets = dict(parameters.secret_variables.values())
        self._functions = Functions(self.variables, inputs.config, secrets)
        self._resolver = Resolver(self._functions, self.problems)
        self.environment_names: list[str] = []
        """The names in the environments file, if it was read."""
        self._environment = self._choose_environment(inputs)
        base_path = self.base_path
        if base_path and os.path.isfile(base_path):
            self.documents.append(read_template(base_path))
            self.settings = self._resolve_with_base(self._as_written(self.documents[-1]))
        else:
            self.settings = self._resolve(self.written)
        self.props = {name: without_nulls(r["props"]) for name, r in self.resources.items()}
        self.functions = {name: self._function(name) for name in self._fc3_resources()}

    @property
    def resources(self) -> Setting:
        return self.settings["resources"]

    @property
    def access(self) -> str | None:
        """The credential alias. An unknown one stays as written, so the default is not used."""
        alias = self._access_of(self.settings)
        if alias.private:
            check_own(self.variables, alias.text)
        if alias.is_known or alias.params == (BUILT_IN,):
            return alias.text or None
        return alias.node.text

    @property
    def environment_name(self) -> str | None:
        """The requested environment, or else the stored default."""
        return self._environment["name"].text or None

    @property
    def variables_read(self) -> dict[str, str]:
        """The environment variables that `${env(...)}` has read."""
        return self._functions.variables_read

    @property
    def base_path(self) -> Path | None:
        name = self.written["extend"].text
        return Path(os.path.abspath(self.folder / name)) if name else None

    @property
    def environments_path(self) -> Path:
        return Path(os.path.abspath(self.folder / (self.written["env"].text or "env.yaml")))

    @cached_property
    def uses(self) -> Counter[Place]:
        """How often each written scalar is used, through variables, templates and aliases."""
        wholes = (self.resources, *self._resolver.operands)
        scalars = (part for whole in wholes for part in whole.walk() if part.children is None)
        return Counter(scalar.origin.place for scalar in scalars)

    def _as_written(self, document: Document) -> Setting:
        if limits.excess(document.data, MAX_SIZE):
            cause = f"the file has more than {MAX_SIZE:,} values when its aliases are expanded"
            raise DocumentError("over-limit", document.source.place(), cause, limits.ADVICE)
        return from_node(document.root, self._parameters)

    def _access_of(self, file: Setting) -> Setting:
        return self._environment["access"] if self._environment["access"].text else file["access"]

    def _written_code(self) -> Iterator[Path]:
        for _, resource in self.written["resources"].items():
            if code := resource["props"]["code"].text:
                yield self.folder / code

    def _choose_environment(self, inputs: Inputs) -> Setting:
        none = Setting(self.document.root["env"]["none"])
        name, is_needed = inputs.env, inputs.env and not inputs.env_may_be_absent
        if not (is_needed or os.path.isfile(self.environments_path)):
            return none
        if name is None and not self.base_path:
            name = default_environment(self.written["name"].text, self.variables)
        if not name:
            return none
        if not os.path.lexists(self.environments_path):
            raise ProjectError(
                f"there is no environment `{name}`: {shown(self.environments_path)} does not exist",
                help="create that file as docs/environments.md shows, or remove --env",
            )
        self.documents.append(read(self.environments_path))
        listed = self._as_written(self.documents[-1])["environments"]
        by_name = {entry["name"].text: entry for entry in listed}
        self.environment_names = list(by_name)
        if is_needed and name not in by_name:
            message = f"{shown(self.environments_path)} has no environment `{name}`"
            raise ProjectError(message, help=suggest(name, by_name))
        return by_name.get(name, none)

    def _resolve_with_base(self, base: Setting) -> Setting:
        """Resolve each file's resources separately, with the top-level keys of both."""
        top = dict(merge(base, self.written).items())
        top.pop("resources", None)
        files = [
            file.with_entries(top | {k: s for k, s in file.items() if k == "resources"})
            for file in (base, self.written)
        ]
        return merge(*map(self._resolve, files))

    def _resolve(self, file: Setting) -> Setting:
        if not isinstance(file.children, dict):
            return file
        scopes: dict[int, VariableScope] = {}
        common = scopes[id(file["vars"])] = VariableScope({"vars": file["vars"]}, scopes)
        if not isinstance(file["resources"].children, dict):
            return self._resolver.resolve(file, common)
        templates = self._resolver.resolve(file["template"], common)
        by_name = {
            name: self._with_all_props(name, resource, templates, common)
            for name, resource in file["resources"].items()
        }
        resources = file["resources"].with_entries(by_name)
        access = self._access_of(file)
        for name, resource in by_name.items():
            own = {"name": Setting(resource.node, name), "access": access}
            this = resource.with_entries(own | dict(resource.items()))
            roots = common.roots | {"resources": resources, "this": this}
            scopes[id(resource)] = VariableScope(roots, scopes)
        return self._resolver.resolve(
            file.with_entries(file.children | {"resources": resources}), common
        )

    def _with_all_props(
        self, name: str, resource: Setting, templates: Setting, common: VariableScope
    ) -> Setting:
        """Merge the template's props, the resource's own and the overlays, in that order."""
        if not isinstance(resource.children, dict):
            return resource
        props = resource["props"]
        if (template := templates[resource["extend"]["name"].text]).is_set:
            ignore = resource["extend"]["ignore"]
            ignored = [item.text for item in (ignore, *ignore)]
            kept = {key: value for key, value in template.items() if key not in ignored}
            props = merge(template.with_entries(kept), props)
        if self._environment.is_set:
            overlays = self._environment["overlays"]
            component = self._resolver.resolve(resource["component"], common).text
            roots = {"source": props, "this": self._environment, "that": self._environment}
            scope = VariableScope(roots, common.inner, is_open=True)
            # A new resolver, because a shared overlay has another value for each resource.
            resolver = Resolver(self._functions, self.problems)
            for overlay in (overlays["components"][component], overlays["resources"][name]):
                props = merge(props, resolver.resolve(overlay, scope))
        if not props.is_set:
            return resource
        return resource.with_entries(resource.children | {"props": props})

    def _fc3_resources(self) -> Iterator[str]:
        for name, resource in self.resources.items():
            component = resource["component"]
            # A local path or a URL may also be a build of fc3, so check the props.
            has_fc3_props = all(self.props[name][key].is_set for key in ("functionName", "runtime"))
            is_custom = not component.is_known or "/" in component.text or not component.is_set
            if component.text.partition("@")[0] == "fc3" or (is_custom and has_fc3_props):
                yield name

    def _function(self, name: str) -> FcFunction:
        props = self.props[name]
        code = props["code"].text
        is_local = code and not code.startswith(("http://", "https://"))
        shared = self.folder / SHARED_CODE
        return FcFunction(
            resource=name,
            props=props.value if isinstance(props.value, dict) else {},
            code=Path(os.path.abspath(self.folder / code)) if is_local else None,
            shared_code=shared if shared.is_dir() else None,
            private=self._private_values(props),
        )

    def _private_values(self, props: Setting) -> dict[str, bool]:
        """Find the private values that reach the code, whole or as a part of a longer text."""
        found: dict[str, bool] = {}
        for key in ("environmentVariables", "customRuntimeConfig", "customContainerConfig"):
            for leaf in props[key].walk():
                if not (leaf.private and isinstance(leaf.value, str | int | float)):
                    continue
                text = as_text(leaf.value)
                parts = [(text, is_secret_name(str(leaf.node.key)))]
                parts += ((v, is_secret_name(n)) for n, v in self._functions.variables_read.items())
                secret_names = filter(self._parameters.may_be_secret, leaf.params)
                parts += ((str(self._parameters.value(name)), True) for name in secret_names)
                found |= {v: known or found.get(v, False) for v, known in parts if v and v in text}
        return found
