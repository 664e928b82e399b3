"""A project that is migrated piece by piece comes out as it does at once."""

import random
import shutil
from pathlib import Path

import pytest

from paddle_migrate import plan

SEQ2SEQ = Path(__file__).parents[2] / "samples/seq2seq"
PROJECT = {
    "common.py": "import paddle.fluid as fluid\n",
    "models/ids.py": """
        from common import fluid
        def ids(x):
            return fluid.layers.cast(fluid.layers.l2_normalize(x, 0), 'int64')
    """,
    "models/deep/ratio.py": "def ratio(a, b):\n    return a / b\n",
    "data/__init__.py": "",
    "data/scores.py": "from paddle import fluid\ndef score(x):\n    return fluid.layers.cos_sim(x, x)\n",
    "halves.py": "from models import ids\ndef half(x):\n    return ids.ids(x) / ids.ids(x * 0 + 2)\n",
    "train.py": """
        import numpy as np
        from common import fluid
        import halves
        from data.scores import score
        from models.deep.ratio import ratio
        from models.ids import ids
        with fluid.dygraph.guard():
            x = fluid.dygraph.to_variable(np.array([[7, 3]], 'float32'))
            print(halves.half(x), ratio(ids(x), ids(x)), score(x))
    """,
}


@pytest.fixture
def at_once(tmp_path, snapshot):
    def migrate(folder):
        copy = shutil.copytree(folder, tmp_path / "at-once" / "copy")
        plan(copy).apply()
        return snapshot(copy)

    return migrate


@pytest.mark.parametrize("seed", range(8))
def test_any_split_in_any_order_gives_the_bytes_of_one_run(tree, snapshot, at_once, monkeypatch, seed):
    folder, chance = tree(PROJECT), random.Random(seed)
    expected = at_once(folder)
    assert b" / " not in expected["halves.py"] + expected["models/deep/ratio.py"]
    pieces = [folder / name for name in (*PROJECT, *chance.sample(["models", "models/deep", "data"], 2))]
    chance.shuffle(pieces)
    while pieces:
        batch = [pieces.pop() for _ in range(min(len(pieces), chance.randint(1, 3)))]
        monkeypatch.chdir(chance.choice([folder, batch[0].parent]))
        plan(*batch).apply()
    assert snapshot(folder) == expected
    assert plan(folder).changes == ()


@pytest.mark.parametrize("order", [("model.py", "train.py"), ("train.py", "model.py"), ("model.py", ".")])
def test_the_seq2seq_sample_by_file(tree, snapshot, at_once, order):
    folder = tree({path.name: path.read_bytes() for path in SEQ2SEQ.glob("*.py")})
    expected = at_once(folder)
    for name in order:
        plan(name).apply()
    assert snapshot(folder) == expected


def test_stages_by_api_give_the_bytes_of_one_run(tree, snapshot, at_once):
    folder = tree(PROJECT)
    expected = at_once(folder)
    for select in (["layers.cast"], ["dygraph"], None):
        plan(folder, select=select).apply()
    assert snapshot(folder) == expected


def test_code_that_is_written_after_the_migration_is_taken_as_2x(tree):
    folder = tree(PROJECT)
    plan(folder).apply()
    tree({"newer.py": PROJECT["halves.py"]})
    assert plan(folder).changes == plan("newer.py").changes == ()


def test_an_unrelated_neighbour_is_no_part_of_the_project(tree):
    folder = tree({f"{side}/{name}": text for side in ("one", "two") for name, text in PROJECT.items()})
    plan("one").apply()
    assert sorted(path.name for path in folder.iterdir()) == ["one", "two"]
    assert not [*(folder / "two").rglob("fluid_compat.py")]


def test_a_copy_of_a_part_stands_alone(tree, snapshot, tmp_path):
    tree(PROJECT)
    plan("data").apply()
    plan("data").write_copy(tmp_path / "data")
    plan("models").write_copy(tmp_path / "models")
    assert b"def cos_sim" in snapshot(tmp_path / "data")["fluid_compat.py"]
    assert b"def l2_normalize" in snapshot(tmp_path / "models")["fluid_compat.py"]


@pytest.mark.parametrize("helpers", [None, "compat"])
def test_lifting_after_a_part_was_migrated_gives_the_code_of_one_run(tree, snapshot, helpers):
    folder = tree({path.name: path.read_bytes() for path in SEQ2SEQ.with_name("classifier").glob("*.py")})
    lifted = {
        change.path.name: change.after for change in plan(folder, to="dygraph", helpers=helpers).changes
    }
    assert sorted(lifted) == [f"{helpers or 'fluid_compat'}.py", "network.py", "train.py"]
    plan("network.py", helpers=helpers).apply()
    plan(folder, to="dygraph", helpers=helpers).apply()
    assert all(snapshot(folder)[name] == lifted[name] for name in ("network.py", "train.py"))
