"""What the runner gives its owner, and where it raises, on 2.6.2 and on 3.3.1."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import paddle_migrate
from paddle_migrate.verify.runtimes.build import new_python, paddle3_python

PROJECT = Path(__file__).parent / "programs" / "runner"


def printed(python, script):
    done = subprocess.run(
        [python, script.name], cwd=script.parent, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = shutil.copytree(PROJECT, tmp_path_factory.mktemp("runner") / "project")
    plan = paddle_migrate.plan(folder, to="dygraph")
    plan.apply()
    assert [finding.path.name for finding in plan.findings if finding.kind == "todo"] == ["inspect_ops.py"]
    assert paddle_migrate.plan(folder, to="dygraph").changes == ()
    return folder


@pytest.mark.parametrize("python", [new_python, paddle3_python])
def test_an_owner_can_use_it(project, python):
    checks = re.findall(r"def (check_\w+)", (project / "use.py.txt").read_text())
    assert printed(python(), project / "use.py.txt").split() == checks


def test_a_static_script_shares_its_modules_and_its_checkpoints(project):
    trained = printed(paddle3_python(), project / "train.py")
    assert float(printed(new_python(), project / "inspect_ops.py")) == pytest.approx(float(trained), rel=1e-5)
