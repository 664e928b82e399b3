import re
import subprocess
from pathlib import Path

import pytest

import paddle_migrate
from paddle_migrate.verify.runtimes.build import new_python, old_python

SAMPLE = Path(__file__).parents[2] / "samples" / "transformer"


def test_the_sample_becomes_ordinary_code_and_is_the_same(cli, tmp_path):
    out = tmp_path / "transformer"
    migrated = cli(SAMPLE, "--out", out, "--verify", "train.py")
    assert migrated.status == 0, migrated.err
    assert "same" in migrated.err.splitlines()[-1]
    model = (out / "model.py").read_text()
    assert "self.widen = Linear(width, 4 * width)" in model
    assert "F.relu(self.widen(x))" in model
    assert "training=self.training" in model


def test_it_resumes_from_a_1_8_5_checkpoint_with_and_without_a_mask(cli, tmp_path):
    def printed(python, folder, *arguments):
        command = [python, "-B", "-W", "ignore", folder / "train.py", "--dropout=0", "--steps=4", *arguments]
        output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
        assert "with a mask" in output
        assert "without a mask" in output
        return [float(number) for number in re.findall(r"\d+\.\d+", output)]

    out = tmp_path / "transformer"
    assert cli(SAMPLE, "--out", out).status == 0
    assert paddle_migrate.plan(out).changes == ()
    printed(old_python(), SAMPLE, "--save=old")
    expected = printed(old_python(), SAMPLE, "--resume=old")
    assert printed(new_python(), out, "--resume=old") == pytest.approx(expected, rel=2e-4)
