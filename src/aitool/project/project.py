"""All the files of one project, read once."""

import os
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from aitool.documents import Document, DocumentError, Source, parse, read, read_source
from aitool.documents.scalars import as_text
from aitool.errors import ProjectError
from aitool.files import shown
from aitool.model import FcFunction, Method, Tool
from aitool.names import unique_name
from aitool.project import discovery
from aitool.project.deployment import Deployment
from aitool.project.description import Description, bind
from aitool.project.discovery import Files
from aitool.project.environment import environment, sdk_account
from aitool.project.expressions import names_in
from aitool.project.parameters import Inputs, Parameters, check_given
from aitool.project.placeholders import Tag, render, tags
from aitool.project.record import Record, RecordedDeployment, read_record

if TYPE_CHECKING:
    from aitool.project.cases.reading import CaseFile

T = TypeVar("T")


class Project:
    """A project's parsed files. Errors of unreadable files are collected in `failures`."""

    def __init__(self, files: Files, inputs: Inputs) -> None:
        self.files = files
        self.root = files.root
        self.failures: list[DocumentError] = []
        self._given = inputs.params
        self.inputs = inputs
        self.publish = self._attempt(read, files.publish)
        record = read_record(self.root) if inputs.as_deployed else Record()
        self.recorded = self._choose(record.of_file(files.deployment)) or RecordedDeployment()
        """The deployment that the inputs mean. It is empty if there is none."""
        self.inputs = inputs = replace(
            inputs,
            params={**self.recorded.params, **inputs.params},
            env=self.recorded.env if inputs.env is None else inputs.env,
            access=inputs.access or self.recorded.access,
            suffix=inputs.suffix or self.recorded.suffix or record.suffix,
        )
        self.parameters = Parameters(self.publish, inputs)
        self.deployment = self._attempt(lambda _: self.deployment_with(inputs), files.deployment)
        self.functions: dict[str, FcFunction] = self.deployment.functions if self.deployment else {}
        for kept in () if self._given else self.recorded.functions:
            if kept.pinned and (function := self.functions.get(kept.resource)):
                address = {"functionName": kept.name, "region": kept.region}
                function.props = {**function.props, **address}
        code_folders = [function.code for function in self.functions.values() if function.code]
        self.description_paths = discovery.description_paths(files, code_folders)
        documents = (self._attempt(self._read_description, p) for p in self.description_paths)
        self.descriptions = [Description(document, self.root) for document in documents if document]
        bind(self.descriptions, self.functions)

    @property
    def is_package(self) -> bool:
        return self.files.publish is not None

    @property
    def documents(self) -> list[Document]:
        return [
            *([self.publish] if self.publish else []),
            *(self.deployment.documents if self.deployment else []),
            *(description.document for description in self.descriptions),
        ]

    @property
    def referenced_documents(self) -> list[Document]:
        """The files that a `$ref` has led to so far."""
        return [other for d in self.descriptions for other in d.references.other_documents]

    @property
    def errors(self) -> list[DocumentError]:
        """The failures, and the errors in files that could still be parsed."""
        return [*self.failures, *(p for document in self.documents for p in document.problems)]

    def tool(self, *, check_params: bool = True, needed: Set[str] | None = None) -> Tool:
        """Build the Tool. Raises the first error that would make it wrong or incomplete.

        With the names of the `needed` methods, the others may be missing. That is quicker.
        """
        for error in self.errors:
            raise error
        if self._given and check_params:
            check_given(self._given, self.parameter_names())
        if not self.descriptions:
            raise ProjectError(
                "the project has no tool-spec.yaml or toolset.yaml",
                help="put one beside s.yaml or the code; `aitool init` creates an example",
            )
        return Tool(
            name=self._metadata("Name", "name", "title") or self.root.name,
            methods=self._methods(needed),
            root=self.root,
            description=self._metadata("Description", "description", "description"),
            version=self._metadata("Version", "version", "version"),
            author=self._metadata("Organization", "author", "author"),
            access=self.inputs.access or (self.deployment.access if self.deployment else None),
            variables=(
                self.deployment.variables
                if self.deployment
                else environment([Path.cwd(), self.files.source_folder, self.root])
            ),
        )

    @cached_property
    def case_files(self) -> list["CaseFile"]:
        """The files of `tests/` that hold cases."""
        if not (self.root / "tests").is_dir():
            return []
        from aitool.project.cases.reading import FOLDER, case_files

        return list(case_files(self.root / FOLDER))

    @cached_property
    def placeholders(self) -> list[tuple[Source, Tag]]:
        """The placeholders of s.yaml and of the other files that `s init` renders."""
        deployment = self.deployment.documents if self.deployment else []
        templates = (d.source for d in self.documents if d.rendering or d in deployment)
        return [(source, tag) for source in templates for tag in tags(source.text)]

    @cached_property
    def placeholder_names(self) -> set[str]:
        return {name for _, tag in self.placeholders for name in names_in(tag.expression)}

    def parameter_names(self) -> set[str]:
        return self.parameters.declared.keys() | self.placeholder_names

    def descriptions_of(self, resource: str) -> list[Description]:
        return self._by_resource.get(resource, [])

    @cached_property
    def _by_resource(self) -> dict[str, list[Description]]:
        found: dict[str, list[Description]] = {}
        for description in self.descriptions:
            if description.function:
                found.setdefault(description.function.resource, []).append(description)
        return found

    @cached_property
    def folder_names(self) -> tuple[str, ...]:
        """The source folders beside s.yaml, as `code` would name them."""
        return tuple(f"./{f.name}" for f in discovery.source_folders(self.files.source_folder))

    def deployment_with(self, inputs: Inputs) -> Deployment:
        """Read s.yaml with the given inputs."""
        assert self.files.deployment
        parameters = Parameters(self.publish, inputs)
        read_template = partial(self._read_template, parameters=parameters)
        return Deployment(self.files.deployment, self.root, read_template, parameters, inputs)

    def _choose(self, record: Record) -> RecordedDeployment | None:
        """Choose among the recorded deployments, given what `s` would do with these inputs."""
        if not record.deployments:
            return None
        env, account, default = self.inputs.env, self.inputs.account, self.inputs.default_account
        variables: Mapping[str, str] = os.environ
        if self.files.deployment:
            with suppress(DocumentError):  # It is reported when s.yaml is read in earnest.
                found = self.deployment_with(self.inputs)
                env, variables = found.environment_name or env, found.variables
        if all(map(variables.get, ("AccountID", "AccessKeyID", "AccessKeySecret"))):
            account = account or variables["AccountID"]
        if len(record.deployments) > 1:
            default = default or sdk_account(variables)
        try:
            return record.choose(env, self.inputs.access, account, default_account=default)
        except ProjectError:
            if self.inputs.runs_elsewhere:
                return None
            raise

    def _methods(self, needed: Set[str] | None) -> tuple[Method, ...]:
        only = None if needed is None else lambda operation: operation.name in needed
        methods: dict[str, Method] = {}
        for description in self.descriptions:
            if description.kind is None:
                raise ProjectError(
                    f"{shown(description.document.path)} does not describe any method",
                    help="it needs `identity` (one method), `schema` (a toolset) or `openapi`",
                )
            for method in description.methods(only):
                if method.name in methods:
                    method.name = unique_name(description.folder.name, methods)
                methods[method.name] = method
        return tuple(methods.values())

    def _metadata(self, in_publish: str, in_toolset: str, in_info: str) -> str:
        candidates = [self.publish.root[in_publish].value] if self.publish else []
        candidates += (d.document.root[in_toolset].value for d in self.descriptions if d.api)
        if self.deployment and in_toolset == "name":
            candidates.append(self.deployment.settings["name"].text)
        candidates += (d.api.root["info"][in_info].value for d in self.descriptions if d.api)
        return next((as_text(c) for c in candidates if c and isinstance(c, str | int | float)), "")

    def _attempt(self, reader: Callable[[Path], T], path: Path | None) -> T | None:
        try:
            return reader(path) if path else None
        except DocumentError as error:
            self.failures.append(error)
            return None

    def _read_template(self, path: Path, parameters: Parameters) -> Document:
        source = read_source(path)
        is_template = self.is_package or self.inputs.params
        return parse(source, render(source, parameters) if is_template else None)

    def _read_description(self, path: Path) -> Document:
        if path.suffix == discovery.TEMPLATE_SUFFIX:
            return self._read_template(path, self.parameters)
        return read(path)
