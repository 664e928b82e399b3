"""Regenerate transforms/signatures/added-in-3.json: the names of Paddle 3 that no other snapshot has.

python scripts/snapshot_3.py PYTHON_WITH_PADDLE_3
"""

import json
import subprocess
import sys
from pathlib import Path

from paddle_migrate.transforms.signatures import part_that_no_release_has

LIST_NAMES = """
import sys, paddle
modules = [(name, module) for name, module in sys.modules.items() if name.split(".")[0] == "paddle"]
print(*(f"{name}.{member}" for name, module in modules for member in dir(module)))
"""

if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    names = subprocess.check_output([sys.argv[1], "-W", "ignore", "-c", LIST_NAMES], text=True).split()
    added = sorted({*filter(None, map(part_that_no_release_has, names))})
    file = Path(__file__).resolve().parents[1] / "transforms" / "signatures" / "added-in-3.json"
    file.write_text(json.dumps(added, indent=0) + "\n")
