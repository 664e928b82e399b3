"""Records a topic on a Paddle that the tests do not build: `PYTHON record.py ../programs/TOPIC.py`.

The tests then compare the migrated topic with ../recorded/TOPIC.json, and do not run it on 1.8.5.
"""

import ast
import json
import sys
from pathlib import Path

import paddle
from runner import run_forked

if __name__ == "__main__":
    file = Path(sys.argv[1]).resolve()
    names = [getattr(node, "name", "") for node in ast.parse(file.read_bytes()).body]
    cases = {name: run_forked(file, name) for name in names if name.startswith("case_")}
    errors = [f"{name}:\n{report['error']}" for name, report in cases.items() if "error" in report]
    if errors:
        sys.exit("\n".join(errors))
    lines = [f'"{name}": {json.dumps(report, default=sorted)}' for name, report in cases.items()]
    target = file.parents[1] / "recorded" / f"{file.stem}.json"
    target.write_text(f'{{"paddle": "{paddle.__version__}", "cases": {{\n' + ",\n".join(lines) + "\n}}\n")
