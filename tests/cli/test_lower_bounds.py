"""The tool works with the oldest release of each dependency that pyproject.toml admits."""

import shutil
import subprocess
import sys
from pathlib import Path

from paddle_migrate.verify.runtimes.installer import uv

ROOT = Path(__file__).parents[2]
# Between them they use every dependency.
TESTS = [
    "tests/verify/test_runtimes.py::test_a_projects_packages_are_added_beside_the_shared_runtime",
    "tests/verify/test_runtimes.py::test_a_python_that_cannot_be_fetched_keeps_the_reason",
    "tests/verify/test_old_code.py::test_a_python_2_original_runs_with_only_its_python_converted",
    "tests/cli/test_review.py",
]


def test_the_oldest_dependencies_are_enough(tmp_path):
    source, python = tmp_path / "source", tmp_path / "venv/bin/python"
    for name in ("migrate", "transforms", "samples"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    uv("pip", "install", "--python", python, "--resolution", "lowest-direct", f"{source}[test]")
    done = subprocess.run(
        [python, "-m", "pytest", "-qx", "-n0", *TESTS], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr
