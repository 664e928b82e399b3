"""Each side runs on the Paddle and the Python that its code can take."""

import shutil
import subprocess
from pathlib import Path

import pytest
from ports import HERE, PROGRAMS

from paddle_migrate import MigrateError, verify
from paddle_migrate.verify import Side
from paddle_migrate.verify.old_code import examine
from paddle_migrate.verify.runtimes.build import folder_of, old_python
from paddle_migrate.verify.runtimes.cache import is_intact
from paddle_migrate.verify.runtimes.recipes import PADDLE_2_4

FLUID = "import paddle.fluid as fluid\n"
OF_2_4 = "import paddle\nfrom paddle.fluid.initializer import Constant\npaddle.nn.Linear(3, 2, Constant(1))\n"


@pytest.mark.parametrize(
    ("original", "paddle"),
    [
        (FLUID + "import time\ntime.clock()\n", "1.8"),
        (OF_2_4, "2.4"),
        ("import paddle\npaddle.ones([1])\n", "2.6"),
    ],
)
def test_the_original_decides_the_release_and_python_3_stays_as_it_is(tree, tmp_path, original, paddle):
    side = Side(
        tree({"train.py": "import paddle.base\n", "stray.py": FLUID + "print 2\n"}),
        Path("train.py"),
        {"train.py": original.encode()},
    )
    found = examine(side, tmp_path / "scratch")
    assert (found.paddle, found.side, found.notes) == (paddle, side, ())


def test_2_4_is_not_downloaded_unasked(tree, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    tree({"train.py": OF_2_4})
    with pytest.raises(MigrateError, match=r"paddlepaddle-gpu==2\.4\.2 .*--old-python"):
        verify("train.py", "train.py", device="cpu")
    tree({"train.py": FLUID})
    assert (
        "paddlepaddle-gpu==2.4.2" in cli(".", "--from", "2.3", "--verify", "train.py", "--device", "cpu").err
    )


def test_a_python_2_original_runs_with_only_its_python_converted(tree, cli):
    script = (HERE / "pairs/same_static_dropout_bn/old/main.py").read_text()
    habits = "import sizes\nprint 'half:', sizes.half([1, 2, 3])\nassert sizes.half([1, 2, 3]) == 1\n"
    tree({"train.py": script + habits, "sizes.py": "def half(items):\n    return len(items) / 2\n"})
    run = cli(".", "--verify", "train.py", "--device", "cpu")
    assert run.status == 0, run.err
    assert "The original is Python 2 (sizes.py, train.py)" in run.err
    assert "old: Paddle 1.8.5" in run.err


SIBLING_AND_PICKLE = {
    "sizes.py": "from tools import half\nimport pickle\npickle.dump(half.HALF, open('half.pkl', 'w'))\n",
    "tools/__init__.py": "",
    "tools/half.py": "import base\nHALF = base.ONE * 0.5\n",
    "tools/base.py": "ONE = 1\n",
}


@pytest.mark.parametrize("files", [SIBLING_AND_PICKLE, {"sizes.py": "print(map(int, '123')[0])\n"}])
def test_so_does_one_that_only_a_habit_gives_away(tree, cli, files):
    script = (HERE / "pairs/same_static_dropout_bn/old/main.py").read_text()
    tree({"train.py": script + "import sizes\n", **files})
    run = cli(".", "--verify", "train.py", "--device", "cpu")
    assert run.status == 0, run.err
    assert "The original is Python 2" in run.err


def test_the_old_side_has_libraries_of_its_time():
    code = "import yaml, PIL.Image; assert yaml.load('a: 1') == {'a': 1} and PIL.Image.ANTIALIAS"
    subprocess.run([old_python(), "-c", code], check=True)


@pytest.mark.skipif(not is_intact(folder_of(PADDLE_2_4)), reason="needs the 3 GB runtime, which --yes builds")
@pytest.mark.parametrize("program", ["dygraph.py", "static.py"])
def test_code_for_2_4_is_the_same_as_on_the_real_2_4(tree, cli, program):
    tree({program: (PROGRAMS / "for_2_4" / program).read_text()})
    run = cli(".", "--verify", program, "--device", "cpu")
    assert run.status == 0, run.err
    assert "old: Paddle 2.4.2" in run.err
    assert "Adam's epsilon" not in run.err


def test_the_transformer_is_the_same_on_paddle_3(tmp_path, cli):
    project = shutil.copytree(HERE.parents[1] / "samples/transformer", tmp_path / "transformer")
    run = cli(project, "--verify", "train.py", "--new-paddle", "3", "--device", "cpu")
    assert run.status == 0, run.err
    assert "new: Paddle 3.3.1" in run.err
