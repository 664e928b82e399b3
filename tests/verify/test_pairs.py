"""Whole ports, right or with one fault, through the command line."""

import re

import pytest
from ports import HERE, run_command

PAIRS = HERE / "pairs"


def test_a_right_port_is_the_same():
    pair = PAIRS / "same_static_dropout_bn"
    done = run_command("verify", "old/main.py", "new/main.py", cwd=pair)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert re.search(r"\nsame: \d+ tensors agree over 30 training steps\n$", done.stderr)


@pytest.mark.parametrize("name", ["differ_dropout_mode", "differ_lr_schedule"])
def test_a_fault_is_named_by_its_line(name):
    pair = PAIRS / name
    file, line, _ = (pair / "fault.txt").read_text().split(":", 2)
    done = run_command("verify", "old/main.py", "new/main.py", cwd=pair)
    assert done.returncode == 1, done.stderr
    assert done.stderr.endswith(f"differs: first at {file}:{line}\n")
    assert (pair / file).read_text().splitlines()[int(line) - 1].strip() in done.stderr
