import subprocess
import sys
from pathlib import Path

SAMPLE = Path(__file__).parents[2] / "samples" / "unet"


def test_the_sample_is_the_same_until_its_slope_is_changed(cli, snapshot, tmp_path):
    before, out = snapshot(SAMPLE), tmp_path / "unet"
    migrated = cli(SAMPLE, "--out", out, "--verify", "train.py")
    assert migrated.status == 0, migrated.err
    assert "same" in migrated.err.splitlines()[-1]
    assert snapshot(SAMPLE) == before
    model = (out / "model.py").read_text()
    assert "paddle.nn.Conv2DTranspose(" in (out / "fluid_compat.py").read_text()
    assert "paddle.io.DataLoader(" in (out / "train.py").read_text()

    right = 'paddle.static.nn.conv2d(x, num_filters=width, filter_size=3, padding=1, act="leaky_relu")'
    wrong = "F.leaky_relu(paddle.static.nn.conv2d(x, num_filters=width, filter_size=3, padding=1), 0.01)"
    (out / "model.py").write_text(model.replace(right, wrong))
    line = model[: model.index(right)].count("\n") + 1
    changed = cli("verify", SAMPLE / "train.py", out / "train.py")
    assert changed.status == 1, changed.err
    assert changed.err.splitlines()[-1].startswith("differs")
    assert f"model.py:{line}" in changed.err.splitlines()[-1]


def test_the_upgrade_script_applies_its_rule_and_verifies(tmp_path):
    command = [sys.executable, SAMPLE.parent / "upgrade.py", SAMPLE, "train.py", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout[:5]) == (0, "same:"), done.stdout + done.stderr
    assert "logits.transpose([0, 2, 3, 1])" in (tmp_path / "out" / "train.py").read_text()
