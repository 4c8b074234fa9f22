"""init and build against `s init`, which also renders a package; add and build as projects grow."""

import shutil
from functools import partial

from harness import AITOOL, Command, compare
from projects import fresh_copy, package

from support.real_s import RealS, S, without_network


def s_init(scratch, source):
    """From a local folder, which spares it the download. It consumes that folder."""
    if not S:
        return None
    options = ("--uri", "copy", "-d", "out", "--parameters", '{"region": "cn-beijing"}')

    def prepare():
        shutil.rmtree(scratch / "out", ignore_errors=True)
        fresh_copy(source, scratch / "copy")

    env = RealS(scratch / "home").env
    return Command([*without_network(), S, "init", *options], scratch, env, before=prepare)


def run(scratch):
    small = package(scratch / "small")
    clear = partial(shutil.rmtree, scratch / "new", ignore_errors=True)
    init = Command([AITOOL, "init", "new"], scratch, before=clear)
    compare("`init`", init, s_init(scratch, small), "`s init`")

    sizes = {"1 method": small} | {
        f"{count:,} files": package(scratch / f"files-{count}", files=count)
        for count in (300, 3_000)
    }
    for size, folder in sizes.items():
        build = Command([AITOOL, "build"], folder)
        compare(f"`build` (validates too), {size}", build, s_init(scratch, folder), "`s init`", 5)

    for spec in (1, 2):
        for count in (10, 100):
            folder = package(scratch / f"spec-{spec}-{count}", spec, count)
            prepare = partial(fresh_copy, folder, scratch / "grown")
            add = Command([AITOOL, "add", "one_more"], scratch / "grown", before=prepare)
            compare(f"`add`, spec {spec}, {count} methods", add, runs=5)
            compare(
                f"`build`, spec {spec}, {count} methods", Command([AITOOL, "build"], folder), runs=5
            )
