"""A project that is migrated piece by piece comes out as it does at once."""

import json
import os
import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from paddle_migrate import migrate_source, plan, undo

SEQ2SEQ = Path(__file__).parents[2] / "samples/seq2seq"
IDS = "from paddle import fluid\ndef ids(x):\n    return fluid.layers.cast(x, 'int64')\n"
HALF = "from {} import ids\ndef half(x):\n    return ids(x) / ids(x * 0 + 2)\n"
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


def without_fluid(folder):
    return [folder / name for name in ("halves.py", "models/deep/ratio.py")]


def test_a_run_says_what_is_left_and_the_last_one_with_fluid_exits_1_for_it(tree, cli):
    """As with `grep -l fluid | xargs paddle-migrate`."""
    tree(PROJECT)
    first = cli("common.py", "data")
    assert (first.status, "tie this code to models/ids.py, train.py," in first.err) == (0, True)
    run = cli("models/ids.py", "train.py", "--exclude", "halves.py")
    assert (run.status, "ratio.py: names no fluid" in run.err, "halves" in run.err) == (1, True, False)
    assert cli(".").status == 0


@pytest.mark.parametrize(("first", "pin"), [("models/ids.py", ""), ("data", ""), ("train.py", "==1.8.5")])
def test_a_clone_that_was_committed_halfway_is_told_so(tree, cli, first, pin):
    tree({"requirements.txt": f"paddlepaddle{pin}"})
    folder = tree({name: text.replace("from common", "from paddle") for name, text in PROJECT.items()})
    assert cli(first).status == 0
    shutil.rmtree(folder / ".paddle-migrate")
    assert cli(".").status == 1
    assert "is 2.x code, and no 1.x original of it is kept here" in cli(".").err


@pytest.mark.parametrize(
    ("net", "more"),
    [
        ("net.py", {}),
        ("net.py", {"net.py": f"import paddle\npaddle.to_tensor(1)\n{IDS}"}),
        ("net/__init__.py", {"requirements.txt": "paddlepaddle==1.8.5"}),
    ],
)
def test_a_program_for_2x_is_not_taken_for_such_a_clone(tree, net, more):
    folder = tree({net: IDS, "main.py": "import net, paddle\npaddle.to_tensor(1)\n", **more})
    assert not [
        found for found in plan(folder).findings if found.kind == "todo" and found.path.suffix == ".py"
    ]


def test_a_clone_of_a_finished_migration_has_nothing_left(tree, cli):
    folder = tree(PROJECT)
    cli(".", "--ignore", "layers.cos_sim")
    shutil.rmtree(folder / ".paddle-migrate")
    assert cli(".", "--check", "--ignore", "layers.cos_sim").status == 0


@pytest.mark.parametrize(
    ("net", "user", "is_repository"),
    [
        ("a/b/c/d/e/net.py", "half.py", False),
        ("net.py", "a/b/c/d/e/half.py", False),
        ("a/b/c/d/e/net.py", "f/g/h/i/j/half.py", True),
    ],
)
def test_a_far_file_comes_out_as_in_one_run(tree, snapshot, at_once, net, user, is_repository):
    folder = tree({net: IDS, user: HALF.format(net[:-3].replace("/", "."))})
    if is_repository:
        (folder / ".git").mkdir()
    expected = at_once(folder)
    assert b" / " not in expected[user]
    plan(net).apply()
    plan(folder).apply()
    assert snapshot(folder)[user].replace(b"\n", b"") == expected[user].replace(b"\n", b"")


def excluded_at_first(folder):
    plan(folder, exclude=["deep", "halves.py"]).apply()


def as_0_1_kept(folder):
    manifest = json.loads((path := folder / ".paddle-migrate/manifest.json").read_text())
    files = {
        name: [{k: w[k] for k in ("before", "after")} for w in own] for name, own in manifest["files"].items()
    }
    path.write_text(json.dumps({"format": 1, "files": files}))


def begun_with_0_1(folder):
    plan("models/ids.py").apply()
    as_0_1_kept(folder)
    (folder / "newer.py").write_text(HALF.format("models.ids"))
    os.utime(folder / "newer.py", (time.time() + 3600,) * 2)


def begun_with_0_1_and_undone_in_part(folder):
    plan("data").apply()
    begun_with_0_1(folder)
    undo("data")


def undone_in_part(folder):
    plan(folder).apply()
    for path in without_fluid(folder):
        undo(path)


def put_back_by_git(folder):
    originals = {path: path.read_bytes() for path in without_fluid(folder)}
    plan(folder).apply()
    for path, content in originals.items():
        path.write_bytes(content)


@pytest.mark.parametrize(
    "begin",
    [excluded_at_first, begun_with_0_1, begun_with_0_1_and_undone_in_part, undone_in_part, put_back_by_git],
)
def test_a_file_that_names_no_fluid_is_still_known_as_old_code(tree, begin):
    begin(folder := tree(PROJECT))
    plan(folder).apply()
    assert [" / " in path.read_text() for path in without_fluid(folder)] == [False, False]
    assert all(" / " in path.read_text() for path in folder.glob("newer.py"))


def test_an_old_program_that_is_added_later_is_old_code_throughout(tree):
    plan(tree(PROJECT)).apply()
    folder = tree({"other/net.py": IDS, "other/half.py": HALF.format("net")})
    plan(folder).apply()
    assert " / " not in (folder / "other/half.py").read_text()


STAGED = """\
'''The net
from the paper.'''
from paddle import fluid

SIZE = 2


def half(x):
    ids = fluid.layers.cast(x, "int64")
    print("ids")
    return fluid.layers.tanh(x), ids / ids
"""


@pytest.mark.parametrize(
    ("stages", "ignore"),
    [
        ([["cast"], ["tanh"], ["operators"]], None),
        ([["layers"], None], ["profiler"]),
        ([["operators"], None], None),
    ],
)
def test_stages_add_up_and_edits_between_them_are_kept(tree, stages, ignore):
    net, edited = tree({"net.py": STAGED}) / "net.py", STAGED
    for number, select in enumerate(stages, 2):
        edit = f"SIZE = {number}\n", f"SIZE = {number + 1}\n"
        net.write_text(net.read_text().replace(*edit))
        edited = edited.replace(*edit)
        (migration := plan(net, select=select, ignore=ignore)).apply()
    assert (net.read_text(), migration.exit_code) == (migrate_source(edited).text, 0)
    assert " / " not in net.read_text()


@pytest.mark.parametrize("edit", [('"int64"', '"int32"'), ('print("ids")', "print(paddle.abs(x))")])
def test_an_edit_that_no_original_can_take_is_kept_and_marked(tree, cli, edit):
    net = tree({"net.py": STAGED}) / "net.py"
    cli(".", "--select", "cast")
    net.write_text(net.read_text().replace(*edit))
    assert [cli(".").status, cli(".").status] == [1, 1]
    assert "The net\nfrom the paper." in net.read_text()
    assert (edit[1] in net.read_text(), net.read_text().count("changed after an earlier stage")) == (True, 1)


def test_what_is_typed_into_a_file_that_runs_is_2x_code(tree, cli):
    net = tree({"net.py": STAGED}) / "net.py"
    cli(".", "--ignore", "profiler")
    net.write_text(edited := net.read_text().replace('"ids"', "ids / ids"))
    assert (cli(".").status, net.read_text()) == (0, edited)


def commit():
    subprocess.run(["git", "add", "."], check=True)
    subprocess.run("git -c user.name=a -c user.email=a@example.com commit -qm a".split(), check=True)


def notebook(code):
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "source": code.splitlines(keepends=True)}
    return json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1)


FOR_2X = "import net, paddle\npaddle.enable_static()\nnet.ids(paddle.static.data('x', [2]))\n"


@pytest.mark.parametrize(("name", "saved"), [("main.py", str), ("main.ipynb", notebook)])
@pytest.mark.parametrize(
    ("before", "status"),
    [
        ("from paddle import fluid\n", 1),
        ("import paddle\nx = paddle.fluid.data('x', [2])\n", 1),
        ("import microfluidics, fluid_solver  # no paddle.fluid\n", 0),
    ],
)
def test_history_tells_a_script_that_needed_no_helper_from_one_for_2x(tree, cli, name, saved, before, status):
    tree({"net.py": IDS, name: saved(before)})
    subprocess.run(["git", "init", "-q"], check=True)
    commit()
    tree({name: saved(FOR_2X)})
    commit()
    run = cli(".")
    assert (run.status, f"{name} is 2.x code" in run.err) == (status, status)


def test_a_file_that_a_cell_has_yet_to_write_has_no_history(tree, cli):
    cell = f"%%writefile work/main.py\nimport sys\nsys.path.append('..')\n{FOR_2X}"
    tree({"net.py": IDS, "main.ipynb": notebook(cell)})
    assert cli(".").status == 0


NET, CALLER = "a/b/c/d/e/net.py", "f/g/h/i/j/half.py"


def far_apart(function="a / b", dtype="int64"):
    library = f"from paddle import fluid\nPLACE = fluid.CPUPlace()\ndef ratio(a, b):\n    return {function}\n"
    caller = f"from a.b.c.d.e.net import ratio\n{IDS}def half(x):\n    return ratio(ids(x), ids(x))\n"
    return {NET: library, CALLER: caller.replace("int64", dtype)}


@pytest.mark.parametrize(
    ("function", "dtype", "status"),
    [("a / b", "int64", 1), ("a, b", "int64", 0), ("fluid.layers.abs(a) / b", "float32", 0)],
)
def test_a_file_that_was_migrated_without_its_far_caller_is_named(tree, cli, function, dtype, status):
    folder = tree(far_apart(function, dtype))
    assert cli("a/b/c/d/e").status == 0
    run = cli("f")
    assert (run.status, "net.py was migrated without" in run.err) == (status, status)
    assert cli(".", "--check").status == status
    cli("undo", ".")
    assert cli(".").status == 0
    assert "a / b" not in (folder / NET).read_text()


def test_a_far_caller_that_was_migrated_first_is_in_sight(tree, cli):
    folder = tree(far_apart())
    assert [cli("f").status, cli("a").status] == [0, 0]
    assert "a / b" not in (folder / NET).read_text()


@pytest.mark.parametrize("is_beside", [True, False])
def test_a_file_that_0_1_migrated_without_its_caller_is_named(tree, cli, is_beside):
    files = far_apart()
    tree({"lib/net.py": files[NET]})
    assert cli("lib").status == 0
    as_0_1_kept(Path("lib"))
    name, module = ("lib/half.py", "net") if is_beside else ("half.py", "lib.net")
    tree({name: files[CALLER].replace("a.b.c.d.e.net", module)})
    assert "net.py was migrated without" in cli(".").err


def test_another_form_of_a_call_is_no_lacking_edit(tree, cli):
    folder = tree({path.name: path.read_bytes() for path in SEQ2SEQ.with_name("transformer").glob("*.py")})
    assert cli("model.py").status == 0
    as_0_1_kept(folder)
    assert cli(".").status == 0


def test_a_far_caller_in_a_cell_that_writes_a_file_is_marked_too(tree, cli):
    files = far_apart()
    tree({NET: files[NET], "f/g/h/i/j/run.ipynb": notebook(f"%%writefile half.py\n{files[CALLER]}")})
    assert cli("a/b/c/d/e").status == 0
    assert [cli(".").status, cli(".", "--check").status] == [1, 1]


def test_the_mark_leaves_an_encoding_in_its_line(tree, cli):
    files = far_apart()
    folder = tree({**files, CALLER: f"\n# coding: gbk\n{files[CALLER]}# 一半\n".encode("gbk")})
    assert [cli("a/b/c/d/e").status, cli("f").status] == [0, 1]
    assert (folder / CALLER).read_bytes().startswith(b"\n# coding: gbk\n# TODO")


def test_a_call_that_needs_another_form_for_a_later_caller_is_named(tree, cli):
    tree({"net.py": "from paddle import fluid\ndef thin(x):\n    return fluid.layers.dropout(x, 0.5)\n"})
    assert cli(".").status == 0
    caller = """
        from paddle import fluid
        from net import thin
        class Net(fluid.dygraph.Layer):
            def forward(self, x):
                return thin(x)
        with fluid.dygraph.guard():
            model = Net()
            model.eval()
            print(model(fluid.layers.ones([6], "float32")))
    """
    tree({"main.py": caller})
    run = cli(".")
    assert (run.status, "net.py was migrated without" in run.err) == (1, True)


def side_by_side(tree, dtype="int64"):
    files = far_apart(dtype=dtype)
    return tree({"net.py": files[NET], "half.py": files[CALLER].replace("a.b.c.d.e.net", "net")})


@pytest.mark.parametrize("stages", [[], [("--select", "operators")], [("--ignore", "operators")]])
@pytest.mark.parametrize("names_fluid", [True, False])
def test_a_caller_that_was_excluded_at_first_counts_as_out_of_sight(tree, cli, stages, names_fluid):
    side_by_side(tree)
    if not names_fluid:
        tree({"net.py": "def ratio(a, b):\n    return a / b\n", "other.py": IDS})
    assert cli(".", "--exclude", "half.py").status == 0
    for stage in stages:
        cli(".", *stage)
    is_marked = "net.py was migrated without" in cli(".").err
    assert is_marked == ("a / b" in Path("net.py").read_text()) == cli(".", "--check").status


def test_a_caller_that_was_edited_since_is_looked_at_again(tree, cli):
    side_by_side(tree, "float32")
    assert cli("net.py").status == 0
    caller = Path("half.py")
    caller.write_text(caller.read_text().replace("float32", "int64"))
    assert cli("half.py").status == 1


def test_an_edit_of_a_finished_piece_raises_no_alarm(tree, cli):
    net = tree({"net.py": IDS, "half.py": HALF.format("net") + "from paddle import fluid\n"}) / "net.py"
    assert cli("net.py").status == 0
    net.write_text("def ids(x):\n    return x.astype('int64')\n")
    assert cli("half.py").status == 0


def test_a_finished_caller_is_in_sight_though_it_is_excluded(tree, cli):
    side_by_side(tree)
    assert [cli("half.py").status, cli(".", "--exclude", "half.py").status] == [0, 0]
    assert "a / b" not in Path("net.py").read_text()


def test_a_later_stage_keeps_the_mark(tree, cli):
    side_by_side(tree)
    assert cli(".", "--exclude", "half.py").status == 0
    assert [cli(".", option, "layers").status for option in ("--ignore", "--select")] == [1, 1]
    assert cli(".", "--check").status == 1


def test_a_migrated_line_may_be_reworded_before_its_caller_is_migrated(tree, cli):
    net = side_by_side(tree) / "net.py"
    assert cli("net.py").status == 0
    assert "fluid_compat.divide(a, b)" in net.read_text()
    net.write_text(net.read_text().replace("fluid_compat.divide(a, b)", "a // b"))
    assert cli("half.py").status == 0
