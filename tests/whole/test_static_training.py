"""The two training samples, from what 1.8.5 saved to what the migrated program exports."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import paddle_migrate
from paddle_migrate.verify.runtimes.build import new_python, old_python

SAMPLES = Path(__file__).parents[2] / "samples"
ENVIRONMENT = {**os.environ, "OMP_NUM_THREADS": "1", "CPU_NUM": "1", "PYTHONDONTWRITEBYTECODE": "1"}


def train(python, folder, *arguments):
    command = [python, "-W", "ignore", "train.py", *arguments]
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout.splitlines()


def numbers(lines):
    return [float(number) for line in lines for number in re.findall(r"\d+\.?\d*", line)]


def migrate_and_verify(cli, folder):
    done = cli(folder, "--verify", "train.py")
    assert done.status == 0, done.err
    assert done.err.splitlines()[-1].startswith("same")


def test_the_classifier_resumes_from_what_1_8_5_saved(cli, tmp_path):
    folder = shutil.copytree(SAMPLES / "classifier", tmp_path / "classifier")
    unbroken = train(old_python(), folder, "--epochs", "4")
    for epoch in "234":
        shutil.rmtree(folder / "checkpoints" / epoch)
    migrate_and_verify(cli, folder)
    # The second run resumes from a checkpoint that the first one wrote.
    resumed = train(new_python(), folder, "--epochs", "2")
    resumed += train(new_python(), folder, "--epochs", "4", "--export", "exported")
    assert numbers(resumed) == pytest.approx(numbers(unbroken[1:]), rel=1e-4)
    assert {"__model__", "fc_0.w_0"} < {file.name for file in (folder / "exported").iterdir()}


def test_the_attention_model_translates_as_it_did(cli, tmp_path):
    folder = shutil.copytree(SAMPLES / "seq2seq", tmp_path / "seq2seq")
    before = [
        line for line in train(old_python(), folder, "--steps", "60", "--save", "trained") if "->" in line
    ]
    migrate_and_verify(cli, folder)
    assert "axis=0" in re.search(r"F\.softmax\(.*", (folder / "model.py").read_text())[0]
    assert len(before) == 4
    assert train(new_python(), folder, "--steps", "0", "--load", "trained") == before


@pytest.mark.parametrize(
    ("line", "kind", "words"),
    [
        ("fluid.Executor().run(feed=[a, b])", "todo", "one feed"),
        ("fluid.Executor().run(return_merged=False)", "todo", "return_merged"),
        ("fluid.layers.lstm(a, b, b, 5, 8, 1)", "todo", "paddle.nn.LSTM"),
        ("fluid.io.DataLoader(a, b, fluid.CPUPlace(), True)", "todo", "return_list"),
        ("fluid.ParallelExecutor(False)", "note", "paddle.distributed.launch"),
        ("fluid.cuda_places()", "note", "paddle.distributed.launch"),
        ("fluid.layers.While(a), fluid.optimizer.SGD(0.1)", "note", "wrong gradient"),
    ],
)
def test_what_cannot_match_is_said(line, kind, words):
    found = paddle_migrate.migrate_source(f"import paddle.fluid as fluid\n\n{line}\n").findings
    assert [(finding.kind, words in finding.message) for finding in found] == [(kind, True)]


@pytest.mark.parametrize(
    "line", ["fluid.Executor().run(feed=[a])", "fluid.cpu_places(1)", "fluid.layers.While(a)"]
)
def test_what_matches_raises_no_alarm(line):
    assert not paddle_migrate.migrate_source(f"import paddle.fluid as fluid\n\n{line}\n").findings
