"""`diff` on small, large and densely linked descriptions, with one field changed."""

import json

from harness import AITOOL, Command, compare, python

from support.large_apis import dense_api, wide_api


def run(scratch):
    inputs = [(f"{n:,} operations", wide_api(n)) for n in (3, 100, 1000)]
    inputs += [(f"{n} operations with dense cycles", dense_api(n)) for n in (30, 300)]
    for index, (label, document) in enumerate(inputs):
        old, new = (scratch / f"{name}-{index}.json" for name in ("old", "new"))
        old.write_text(json.dumps(document), encoding="utf-8")
        document["components"]["schemas"]["S1"]["properties"]["added"] = {"type": "string"}
        new.write_text(json.dumps(document), encoding="utf-8")
        compare(f"diff, {label}", Command([AITOOL, "diff", old, "-C", new]), runs=3)
        code = f"assert aitool.compare({str(old)!r}, {str(new)!r}).changes"
        compare("`aitool.compare`, the same", python(code, scratch), runs=3)
