"""An upgrade script: migrate a project with one rule of our own, and keep the copy only if it verifies.

python samples/upgrade.py samples/unet train.py OUT
"""

import shutil
import sys
from pathlib import Path

import paddle_migrate

# House style: this team writes `x.transpose(...)` where the built-in rule has `paddle.transpose(x, ...)`.
RULES = [paddle_migrate.call("layers.transpose", "x.transpose(perm)", drop="name")]


def upgrade(project: Path, script: str, out: Path) -> int:
    plan = paddle_migrate.plan(project, rules=RULES)
    for finding in plan.findings:
        print(f"{finding.kind}: {finding.path}:{finding.original_line}: {finding.message}")
    if plan.exit_code:
        return plan.exit_code
    plan.write_copy(out)
    result = paddle_migrate.verify(project / script, out / script)
    print(f"{result.verdict}: {result.reason}")
    if result.verdict != "same":
        shutil.rmtree(out)
    return result.exit_code


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    sys.exit(upgrade(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])))
