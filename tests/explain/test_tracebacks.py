"""`explain -`, on tracebacks that the real runtimes print."""

import json
import subprocess

from ports import PROGRAMS, run_command

from paddle_migrate.explain.tracebacks import explain_traceback
from paddle_migrate.verify.runtimes.build import new_python, old_python


def test_each_mistake_gets_its_own_cause():
    done = subprocess.run([new_python(), PROGRAMS / "errors.py"], capture_output=True, text=True, check=True)
    explained = {cause: explain_traceback(text) for cause, text in json.loads(done.stdout).items()}
    assert len(explained) == 17
    assert {cause: text for cause, text in explained.items() if cause not in text} == {}


def test_the_line_that_built_a_failing_operator_is_found_under_the_cpp_stack():
    failed = subprocess.run([old_python(), PROGRAMS / "decoder/old.py"], capture_output=True, text=True)
    done = run_command("explain", "-", input=failed.stderr)
    assert done.returncode == 0
    assert "layers.reshape(alive, [-1, 2])" in done.stdout
    assert "Cause: The tensor is empty" in done.stdout


def test_nothing_pasted_is_a_bad_call():
    done = run_command("explain", "-", input="\n")
    assert (done.returncode, done.stdout) == (2, "")
    assert "no traceback" in done.stderr
