"""Linting files, projects and whole trees."""

import os
import signal
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from operator import attrgetter
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from aitool.documents import Source
from aitool.errors import AitoolError, ProjectError
from aitool.files import shown, write_atomic
from aitool.lint import catalog
from aitool.lint.engine import from_error, run_rules
from aitool.lint.excerpt import for_report
from aitool.lint.finding import Change, Finding, Privacy, Report, Severity
from aitool.lint.fix import Linted, apply_fixes, without_read_only_fixes
from aitool.lint.privacy import is_code, privacy_of
from aitool.lint.suppress import Ignores
from aitool.project import Inputs, Project, discovery, open_project
from aitool.project.parameters import check_given
from aitool.signals import WAKE_SECONDS
from aitool.spelling import suggest

# Sample values of the right form, so that the text around them can be checked.
_SAMPLE_SUFFIX = "a1b2"
_SAMPLE_CONFIG = {"AccountID": "1000000000000000"}
_PROJECTS_PER_WORKER = 12
_ORDER = attrgetter("path", "line", "column", "severity", "rule", "message", "help", "width")
_PROJECT_NAMES = {*discovery.PUBLISH_NAMES, *discovery.DEPLOYMENT_NAMES}
_DESCRIPTION_NAMES = set(discovery.DESCRIPTION_NAMES)


def validate(
    paths: str | PathLike[str] | Iterable[str | PathLike[str]] = ".",
    *,
    params: Mapping[str, str] | None = None,
    env: str | None = None,
    targets: Iterable[str] = (),
    ignore: Iterable[str] = (),
    fix: bool = False,
    write: bool = True,
    workers: int = 1,
    nested: bool = True,
) -> Report:
    """Check files, projects or trees. Raises ProjectError if there is nothing to check.

    `fix` applies the safe fixes; without `write` it only puts them in `Report.changes`.
    With `workers` above 1, a large tree is spread over several processes.
    Without `nested`, a folder is one project as it is deployed: without its cases, and without
    other projects below it.
    """
    platforms = tuple(dict.fromkeys(targets))
    for platform in set(platforms) - set(catalog.PLATFORMS):
        raise AitoolError(
            f"unknown platform `{platform}`", help=suggest(platform, catalog.PLATFORMS)
        )
    inputs = Inputs(
        params or {}, env, suffix=_SAMPLE_SUFFIX, config=_SAMPLE_CONFIG, env_may_be_absent=True
    )
    ignored = tuple(catalog.find_rule(id).id for id in ignore)
    options = Options(inputs, platforms, ignored, fix, with_cases=nested)
    outcomes: list[Outcome] = []
    for given in [paths] if isinstance(paths, str | PathLike) else paths:
        path = Path(os.path.abspath(given))
        if nested and os.path.isdir(path):
            outcomes += _lint_tree(path, options, workers)
        else:
            outcomes.append(lint_project(path, options))
    if all(outcome.is_read for outcome in outcomes):
        _check_inputs(inputs, outcomes)
    changes = {change.path: change for outcome in outcomes for change in outcome.changes}
    for change in changes.values() if write else ():
        write_atomic(change.path, change.after)
    findings = {finding for outcome in outcomes for finding in outcome.findings}
    return Report(
        findings=sorted(findings, key=_ORDER),
        projects=len({outcome.root for outcome in outcomes}),
        files=len({path for outcome in outcomes for path in outcome.files}),
        changes=list(changes.values()),
    )


class Options(NamedTuple):
    inputs: Inputs
    platforms: tuple[str, ...]
    ignore: tuple[str, ...]
    fix: bool
    with_cases: bool


class Outcome(NamedTuple):
    findings: list[Finding]
    root: Path
    files: list[Path]
    changes: Collection[Change] = ()
    parameters: Collection[str] = ()
    environments: Collection[str] = ()
    is_read: bool = False
    """Every file could be read, so its parameters and environments are all known."""


def lint_project(start: Path, options: Options) -> Outcome:
    """Lint the project at `start`. If that is a file, the other files serve as context."""
    lint = partial(_lint, start, options)
    try:
        (project, findings), changes = apply_fixes(lint) if options.fix else (lint(), [])
        privacy = privacy_of(project) if findings or changes else Privacy()
    except AitoolError:
        raise
    except Exception as error:
        crash = from_error(error, "reading the project", start)
        return Outcome(for_report([crash], Privacy()), start, [start])
    return Outcome(
        for_report(findings, privacy),
        project.root,
        [source.path for source in _sources(project)] if start.is_dir() else [start],
        [change._replace(privacy=privacy) for change in changes],
        parameters=project.parameter_names() if options.inputs.params else (),
        environments=project.deployment.environment_names if project.deployment else (),
        is_read=not project.failures,
    )


def _lint(start: Path, options: Options) -> Linted:
    project = _open(start, options)
    if start.is_dir() and _belongs_to_another_tool(project):
        project.publish, project.case_files = None, []
        return project, []
    findings = run_rules(project, options.platforms)
    code = {f.place.source for f in findings if is_code(f.place.source)}
    ignores = Ignores(project.root, [*_sources(project), *code], options.ignore)
    findings = [
        finding for finding in (*findings, *ignores.findings) if not ignores.covers(finding)
    ]
    if not start.is_dir():
        findings = _findings_for(start, project, findings)
    return project, without_read_only_fixes(findings)


def _open(start: Path, options: Options) -> Project:
    """Open the project, with only those of its cases that `start` covers."""
    if start.is_file() and (tests := next((p for p in start.parents if p.name == "tests"), None)):
        from aitool.project.cases.reading import read_if_cases

        if file := read_if_cases(start):
            project = open_project(tests.parent, options.inputs)
            project.case_files = [file]
            return project
    project = open_project(start, options.inputs)
    if not (options.with_cases and start.is_dir()):
        project.case_files = []
    return project


def _belongs_to_another_tool(project: Project) -> bool:
    """Whether the folder only has a publish.yaml that is not for Serverless Devs."""
    if not project.publish or project.files.deployment or project.description_paths:
        return False
    return discovery.kind_of(project.publish.data) != "publish"


def _findings_for(file: Path, project: Project, findings: list[Finding]) -> list[Finding]:
    """Drop the findings in the project's other main files, unless `file` uses the value."""
    others = {project.files.publish, project.files.deployment, *project.description_paths} - {file}
    return [
        finding
        for finding in findings
        if finding.place.source.path not in others
        or (finding.used_at and finding.used_at.source.path == file)
    ]


def _sources(project: Project) -> list[Source]:
    cases = (file.source for file in project.case_files)
    broken = (error.place.source for error in project.failures)
    documents = (*project.documents, *project.referenced_documents)
    return [*(document.source for document in documents), *broken, *cases]


def _check_inputs(inputs: Inputs, outcomes: list[Outcome]) -> None:
    """Reject a parameter or an environment that none of the projects has."""
    check_given(inputs.params, {name for outcome in outcomes for name in outcome.parameters})
    known = sorted({name for outcome in outcomes for name in outcome.environments})
    if inputs.env and inputs.env not in known:
        help = suggest(inputs.env, known) if known else "create env.yaml with `s env init`"
        raise ProjectError(f"there is no environment `{inputs.env}`", help=help)


def _lint_tree(path: Path, options: Options, workers: int) -> list[Outcome]:
    roots, descriptions, unreadable = _find_projects(path)
    outcomes = _lint_all(roots, options, workers)
    covered = {file for outcome in outcomes for file in outcome.files}
    folders = dict.fromkeys(file.parent for file in descriptions if file not in covered)
    outcomes += _lint_all(list(folders), options, workers)
    if not (outcomes := [outcome for outcome in outcomes if outcome.files]):
        raise ProjectError(
            f"nothing to validate in {shown(path)}: "
            "no publish.yaml, s.yaml, tool-spec.yaml or toolset.yaml",
            help="pass a project's folder, or a file with any name",
        )
    if "unreadable-file" not in options.ignore:
        # Such a folder may hold a project, but is more often a container's data.
        skipped = (from_error(error, "listing the folder", path) for error in unreadable)
        notes = [finding._replace(level=Severity.NOTE) for finding in skipped]
        outcomes[0].findings.extend(for_report(notes, Privacy()))
    return outcomes


def _lint_all(starts: list[Path], options: Options, workers: int) -> list[Outcome]:
    lint = partial(lint_project, options=options)
    workers = min(workers, len(starts) // _PROJECTS_PER_WORKER)
    if workers < 2:
        return [lint(start) for start in starts]
    import multiprocessing

    first = lint(starts[0])  # Forked workers inherit the rules and schemas that this loads.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    # Ctrl-C is for this process, which then ends the workers.
    with context.Pool(workers, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        others = pool.map_async(lint, starts[1:])
        while not others.ready():
            others.wait(WAKE_SECONDS)
        return [first, *others.get()]


def _find_projects(folder: Path) -> tuple[list[Path], list[Path], list[OSError]]:
    """Find project roots, description files and unreadable folders. Links are not followed."""
    roots: dict[Path, None] = {}
    descriptions = []
    unreadable: list[OSError] = []
    for here, names in _walk(folder, unreadable):
        if not _PROJECT_NAMES.isdisjoint(names) and (files := discovery.files_at(Path(here))):
            roots[files.root] = None
        descriptions += [Path(here, name) for name in sorted(_DESCRIPTION_NAMES & names)]
    if not (roots or descriptions) and (files := discovery.files_above(folder)):
        roots[files.root] = None
    return list(roots), descriptions, unreadable


def _walk(top: Path, unreadable: list[OSError]) -> Iterator[tuple[str, set[str]]]:
    pending = [str(top)]
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except OSError as error:
            unreadable.append(error)
            continue
        names = {entry.name for entry in entries}
        if "pyvenv.cfg" not in names:
            yield folder, names
            inner = (e for e in entries if e.is_dir(follow_symlinks=False))
            pending += sorted((e.path for e in inner if discovery.is_source(e.name)), reverse=True)
