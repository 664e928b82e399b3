"""A project that is migrated in part lists what waits, so that a clone does not take it for 2.x code."""

import shutil
import subprocess
from pathlib import Path

import pytest

from paddle_migrate import plan

LIST = Path("paddle-migrate-unfinished.txt")
FILES = {
    "net.py": "from paddle import fluid\ndef ids(x):\n    return fluid.layers.cast(x, 'int64')\n",
    "half.py": "from net import ids\ndef half(x):\n    return ids(x) / ids(x)\n",
    "names.py": "NAME = 'net'\n",
    "train.py": "from paddle import fluid\nimport names, net\nnet.ids(fluid.data(names.NAME, [2]))\n",
}


def listed(folder=Path()):
    lines = (folder / LIST).read_text().splitlines() if (folder / LIST).exists() else []
    return [line.removeprefix("waiting ") for line in lines if line.startswith("waiting ")]


def lose_the_originals():
    shutil.rmtree(".paddle-migrate")


def test_the_list_has_what_would_change_and_goes_with_the_last_of_it(tree, cli):
    tree(FILES)
    run = cli("net.py")
    assert (listed(), f"Commit {LIST}" in run.err) == (["half.py", "train.py"], True)
    cli("train.py")
    assert listed() == ["half.py"]
    assert (cli("half.py").status, LIST.exists()) == (0, False)


@pytest.mark.parametrize(
    ("first", "options"),
    [
        (("net.py", "train.py"), ()),
        ((".", "--exclude", "half.py"), ()),
        ((".", "--exclude", "net.py"), ()),
        ((".", "--ignore", "cast"), ()),
        (("net.py",), ("--from", "2.3")),
        (("train.py",), ()),
    ],
)
def test_a_clone_leaves_the_waiting_files_until_the_originals_are_back(tree, cli, snapshot, first, options):
    folder = tree(FILES)
    whole = {change.path.name: change.after for change in plan(".", from_=[None, *options][-1]).changes}
    cli(*first, *options)
    lose_the_originals()
    before, (waiting, *_) = snapshot(folder), listed()
    for path in (".", waiting):
        run = cli(path, *options)
        assert (run.status > 0, f"{waiting}: has to be migrated with" in run.err) == (True, True)
    assert (cli(*first, *options, "--check").status, snapshot(folder)) == (0, before)
    tree(FILES)
    assert cli(".", *options).status == 0
    assert snapshot(folder) == {name: text.encode() for name, text in FILES.items()} | whole


@pytest.mark.parametrize(("first", "later", "same"), [((), "2.3", "1.7"), (("--from", "2.3"), "1.8", "2.3")])
@pytest.mark.parametrize("is_undone", [False, True])
def test_a_clone_refuses_another_release_for_what_is_migrated(tree, cli, first, later, same, is_undone):
    tree(FILES)
    cli("." if is_undone else "net.py", *first)
    cli("undo", "train.py")
    lose_the_originals()
    run = cli("net.py", "--from", later)
    assert (run.status, ".py was migrated as code for Paddle" in run.err) == (2, True)
    assert cli("net.py", "--from", same).status == 0
    tree(FILES)
    assert cli(".", "--from", later).status == 0


def test_a_clone_goes_on_with_another_program_and_with_all_once_the_list_is_deleted(tree, cli):
    tree({**FILES, "apart.py": FILES["net.py"]})
    cli("train.py")
    lose_the_originals()
    assert (cli(".").status, "fluid" in Path("apart.py").read_text()) == (1, False)
    LIST.unlink()
    assert (cli(".").status, "fluid" in Path("net.py").read_text()) == (0, False)


def test_a_waiting_file_that_a_clone_has_renamed_is_named(tree, cli):
    tree(FILES)
    cli("net.py", "train.py")
    lose_the_originals()
    Path("half.py").rename("ratio.py")
    run = cli(".")
    assert (run.status > 0, "half.py: is not here" in run.err) == (True, True)


def test_a_waiting_file_that_is_renamed_or_deleted_leaves_no_list(tree, cli):
    tree(FILES)
    cli("net.py")
    Path("train.py").rename("main.py")
    Path("half.py").unlink()
    assert (cli(".").status, LIST.exists()) == (0, False)


@pytest.mark.parametrize("more", ["# paddle-migrate: ignore-file\n" + FILES["train.py"], "import os\n"])
@pytest.mark.parametrize("options", [("net.py",), (".", "--exclude", "apart.py")])
def test_what_is_not_to_change_is_not_listed(tree, cli, more, options):
    tree({"net.py": FILES["net.py"], "main.py": more, "apart.py": FILES["net.py"]})
    assert (cli(*options).status, LIST.exists()) == (0, False)


def test_a_list_that_was_deleted_stays_away(tree, cli):
    tree(FILES)
    cli(".", "--exclude", "train.py")
    LIST.unlink()
    assert (cli(".", "--exclude", "train.py").status, LIST.exists()) == (0, False)


@pytest.mark.parametrize("renamed", ["net.py", "model.py"])
def test_undo_lists_what_is_old_again_and_takes_the_list_away_with_the_rest(tree, cli, snapshot, renamed):
    folder = tree({**FILES, "apart.py": FILES["net.py"]})
    before = snapshot(folder)
    cli(".")
    assert (cli("undo", "apart.py").status, listed()) == (0, [])
    assert (cli("undo", "half.py").status, listed()) == (0, ["half.py"])
    Path("net.py").rename(renamed)
    assert cli("undo", ".").status == 0
    Path(renamed).rename("net.py")
    assert snapshot(folder) == before


def test_patches_and_copies_carry_the_list(tree, cli, snapshot, tmp_path):
    folder = tree(FILES)
    cli(".", "--exclude", "half.py", "--out", tmp_path / "part")
    patch = cli(".", "--exclude", "half.py", "--dry-run").out
    assert (listed(tmp_path / "part"), LIST.exists()) == (["half.py"], False)
    cli(".", "--exclude", "half.py")
    assert snapshot(folder) == snapshot(tmp_path / "part")
    subprocess.run(["git", "apply", "--reverse", "--check"], input=patch, check=True)
    cli(".", "--out", tmp_path / "whole")
    subprocess.run(["git", "apply"], input=cli(".", "--dry-run").out, check=True)
    assert (snapshot(folder), LIST.exists()) == (snapshot(tmp_path / "whole"), False)


def test_runs_that_were_planned_at_once_share_the_list(tree):
    tree(FILES)
    plans = [plan(name) for name in ("net.py", "train.py", "half.py")]
    assert [migration.apply() or listed() for migration in plans] == [
        ["half.py", "train.py"],
        ["half.py"],
        [],
    ]


def test_a_run_that_read_the_project_before_another_wrote_it_is_no_clone(tree):
    tree(FILES)
    early = plan(".")
    plan("net.py").apply()
    assert early.only(["train.py", "half.py"]).exit_code == 0


def test_a_list_from_windows_is_read_and_a_damaged_one_is_named(tree, cli):
    tree(FILES)
    cli("train.py")
    lose_the_originals()
    LIST.write_bytes(b"\xef\xbb\xbf" + LIST.read_bytes().replace(b"\n", b"\r\n"))
    assert "net.py: has to be migrated with" in cli(".").err
    LIST.write_bytes(LIST.read_bytes() + b"<<<<<<< HEAD\n")
    run = cli(".")
    assert (run.status, "delete its line `<<<<<<< HEAD`" in run.err) == (2, True)
