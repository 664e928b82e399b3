"""Whole ports, right or with one fault, through the command line."""

import subprocess
import sys
from pathlib import Path

import pytest

PAIRS = Path(__file__).parent / "pairs"


def verify_pair(pair):
    command = [sys.executable, "-m", "paddle_migrate", "verify", "old/main.py", "new/main.py"]
    return subprocess.run(command, cwd=pair, capture_output=True, text=True)


@pytest.mark.parametrize("pair", sorted(PAIRS.glob("same_*")), ids=lambda pair: pair.name)
def test_a_right_port_is_the_same(pair):
    done = verify_pair(pair)
    assert done.returncode == 0, done.stderr
    assert "agree over 5 training steps" in done.stderr


@pytest.mark.parametrize("pair", sorted(PAIRS.glob("differ_*")), ids=lambda pair: pair.name)
def test_a_fault_is_named_by_its_line(pair):
    file, line, _ = (pair / "fault.txt").read_text().split(":", 2)
    done = verify_pair(pair)
    assert done.returncode == 1, done.stderr
    assert done.stderr.endswith(f"differs: first at {file}:{line}\n")
    assert (pair / file).read_text().splitlines()[int(line) - 1].strip() in done.stderr
