"""Whole programs. Migrated, each must print on 2.6.2 the numbers that it printed on 1.8.5.

A folder in programs/ holds main.py, the `OUT` lines that 1.8.5 printed as expected.txt, and perhaps a
prepare.py.txt, which first runs on 1.8.5 to leave checkpoints behind.
"""

import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import paddle_migrate
from paddle_migrate.verify.runtimes.build import new_python, old_python

PROGRAMS = Path(__file__).parent / "programs"
NAMES = sorted(file.parent.name for file in PROGRAMS.glob("*/expected.txt"))
NUMBER = re.compile(r"(?<![\w.])[-+]?(?:\d+\.?\d*(?:[eE][-+]?\d+)?|nan|inf|True|False)")
ENVIRONMENT = {**os.environ, "OMP_NUM_THREADS": "1", "CPU_NUM": "1", "PYTHONDONTWRITEBYTECODE": "1"}


def printed(python, script):
    command = [python, "-W", "ignore", script.name]
    done = subprocess.run(
        command, cwd=script.parent, env=ENVIRONMENT, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def runs(request, tmp_path_factory):
    """Each selected program's plan, and what it is going to print."""
    names = [
        item.callspec.params["name"]
        for item in request.session.items
        if "runs" in item.fixturenames and item.module is request.module
    ]
    scratch = tmp_path_factory.mktemp("programs")
    with ThreadPoolExecutor(2) as pool:
        started = {}
        for name in names:
            folder = shutil.copytree(PROGRAMS / name, scratch / name)
            if (folder / "prepare.py.txt").exists():
                printed(old_python(), folder / "prepare.py.txt")
            plan = paddle_migrate.plan(folder)
            plan.apply()
            started[name] = plan, pool.submit(printed, new_python(), folder / "main.py")
        yield started


def labelled_numbers(output):
    lines = [line for line in output.splitlines() if line.startswith("OUT ")]
    truths = {"True": 1, "False": 0}
    return [
        (line.split()[1], [float(truths.get(word, word)) for word in NUMBER.findall(line)]) for line in lines
    ]


@pytest.mark.parametrize("name", NAMES)
def test_program_prints_its_old_numbers(runs, name):
    plan, output = runs[name]
    assert plan.exit_code == 0, plan.findings
    expected = labelled_numbers((PROGRAMS / name / "expected.txt").read_text())
    assert labelled_numbers(output.result()) == [
        (label, pytest.approx(numbers, rel=2e-4, abs=2e-6)) for label, numbers in expected
    ]
    assert paddle_migrate.plan(*plan.paths).changes == ()
