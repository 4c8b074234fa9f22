"""`test` with many cases or many functions, once the dependencies are cached."""

from harness import AITOOL, Command, compare, python
from projects import package

CASES = 1000
RUN_TESTS = "import aitool.testing; assert aitool.testing.run_tests(aitool.load()).passed"


def run(scratch):
    env = {"AITOOL_CACHE_DIR": str(scratch / "cache")}
    case = "  - method: echo\n    arguments: {{text: line {0}}}\n    result: {{text: line {0}}}\n"
    for spec in (1, 2):
        for runtime in ("python", "nodejs"):
            project = scratch / f"{runtime}-{spec}"
            Command([AITOOL, "init", project, "--spec", spec, "--runtime", runtime])()
            command = Command([AITOOL, "test"], project, env)
            if (spec, runtime) == (1, "python"):
                compare("test, a new scaffold", command, runs=5)
            text = "cases:\n" + "".join(map(case.format, range(CASES)))
            (project / "tests/echo.yaml").write_text(text, encoding="utf-8")
            compare(f"test, {CASES:,} cases, spec {spec}, {runtime}", command, runs=3)
            if (spec, runtime) == (1, "python"):
                compare("`run_tests`, the same", python(RUN_TESTS, project, env), runs=3)
                text = "cases:\n" + "".join(map(case.format, range(10 * CASES)))
                (project / "tests/echo.yaml").write_text(text, encoding="utf-8")
                compare(f"test, {10 * CASES:,} cases", command, runs=1)
    for count in (10, 100):
        command = Command([AITOOL, "test"], package(scratch / f"functions-{count}", 1, count), env)
        compare(f"test, {count} functions with a case each", command, runs=3)
