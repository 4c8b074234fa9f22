"""`export` on small, large and densely linked descriptions. Redocly's nearest is `bundle`."""

import json
import time

from harness import AITOOL, Command, compare, medians, report
from peers import QUIET_REDOCLY, from_npm

from aitool.export.exporting import export
from support.large_apis import dense_api, wide_api
from support.paths import SHARED
from support.real_s import without_network


def run(scratch):
    redocly = [*without_network(), from_npm("redocly", "@redocly/cli"), "bundle", "--dereferenced"]
    inputs = {f"{n:,} operations": written(scratch, wide_api(n)) for n in (3, 1000)}
    if SHARED.is_dir():
        inputs["DeepL"] = SHARED / "corpus/openapi/deepl.yaml"  # Its examples have formats.
        inputs["Twilio"] = SHARED / "corpus/openapi/large-twilio-api-v2010.yaml"
    for label, path in inputs.items():
        peer = Command([*redocly, "--ext", "json", path], env=QUIET_REDOCLY)
        ours = {n: Command([AITOOL, "export", n, "-C", path]) for n in ("openapi", "dify", "coze")}
        *times, theirs = medians([*ours.values(), peer], runs=3)
        for (name, command), seconds in zip(ours.items(), times, strict=True):
            memory = f"{command.megabytes:.0f} MB"
            report(f"export {name}, {label}", seconds, theirs, "Redocly bundle", memory)
        compare(
            f"export openai, {label}", Command([AITOOL, "export", "openai", "-C", path]), runs=1
        )
        report(f"export('coze') in Python, {label}", *medians([lambda p=path: timed(p)], runs=1))
    for count in (30, 300):  # Redocly cannot write references that form a cycle as JSON.
        command = Command([AITOOL, "export", "coze", "-C", written(scratch, dense_api(count))])
        compare(f"export coze, {count} operations with dense cycles", command, runs=1)


def written(scratch, document):
    path = scratch / f"api-{len(document['paths'])}.json"
    path.write_text(json.dumps(document), encoding="utf-8")
    return path


def timed(path):
    start = time.perf_counter()
    export("coze", path)
    return time.perf_counter() - start
