"""Nothing is lost: not to a later run, a kill or a full disk."""

import errno
import hashlib
import itertools
import json
import os
import shutil

import pytest

import paddle_migrate

NET = "from paddle.fluid import layers\ndef net(x):\n    return layers.l2_normalize(layers.tanh(x), 0)\n"


def test_undo_goes_back_through_several_runs(tree, cli, snapshot):
    folder = tree({"a.py": NET, "sub/b.py": NET})
    before = snapshot(folder)
    for arguments in ([".", "--select", "tanh"], ["sub"], ["."]):
        assert cli(*arguments).status == 0
    assert cli("undo", ".").status == 0
    assert snapshot(folder) == before
    assert not [*folder.rglob(".paddle-migrate")]


def test_undo_keeps_later_edits_unless_forced(tree, cli, snapshot):
    folder = tree({"a.py": NET, "b.py": NET})
    before = snapshot(folder)
    cli(".")
    edited = (folder / "a.py").read_bytes() + b"# mine\n"
    (folder / "a.py").write_bytes(edited)
    run = cli("undo", ".")
    assert (run.status, "a.py was edited" in run.err) == (1, True)
    files = snapshot(folder)
    assert (files["a.py"], files["b.py"], "fluid_compat.py" in files) == (edited, NET.encode(), True)
    run = cli("undo", ".", "--force")
    assert (run.status, snapshot(folder)) == (0, before)
    (copy,) = folder.glob(".paddle-migrate/set-aside/*")
    assert (copy.read_bytes(), copy.name in run.err) == (edited, True)


def with_fault(action, fault, step):
    """Runs it in a child in which the file operation number `step` fails. Says whether it got that far."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] != 0
    count = itertools.count()

    def faulty(real):
        def operation(*arguments, **options):
            if next(count) == step:
                if fault == "kill":
                    os._exit(9)
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments, **options)

        return operation

    status = 1
    try:
        for name in ("fsync", "replace", "mkdir", "chmod", "unlink"):
            setattr(os, name, faulty(getattr(os, name)))
        action()
        status = int(next(count) > step)
    finally:
        os._exit(status)


@pytest.mark.parametrize("fault", ["kill", "full disk"])
@pytest.mark.parametrize("during", ["apply", "undo"])
def test_a_fault_at_any_point_leaves_whole_files_that_undo_restores(tree, snapshot, fault, during):
    folder = tree({"a.py": NET, "sub/b.py": NET})
    before, migration = snapshot(folder), paddle_migrate.plan(folder)
    after = {change.path.relative_to(folder).as_posix(): change.after for change in migration.changes}
    for step in itertools.count():
        if during == "undo":
            migration.apply()
        action = migration.apply if during == "apply" else lambda: paddle_migrate.undo(folder)
        was_hit = with_fault(action, fault, step)
        files = {name: content for name, content in snapshot(folder).items() if name.endswith(".py")}
        assert files.keys() >= before.keys()
        assert all(content in (before.get(name), after[name]) for name, content in files.items())
        if (folder / ".paddle-migrate/manifest.json").exists():
            assert paddle_migrate.undo(folder).edited == ()
        assert snapshot(folder) == before
        shutil.rmtree(folder / ".paddle-migrate", ignore_errors=True)
        if not was_hit:
            break
    assert step > 5


def test_a_damaged_original_does_not_stop_the_undo_of_another_file(tree, cli):
    net = "from paddle import fluid\nfluid.CPUPlace()\n"
    folder = tree({"a.py": net, "b.py": net})
    cli(".")
    next(folder.glob(".paddle-migrate/originals/a.py.*")).write_text("damaged")
    assert (cli("undo", "b.py").status, (folder / "b.py").read_text()) == (0, net)


def test_a_script_whose_name_a_folder_has_taken_is_named_and_stops_nothing(tree, cli):
    net = "from paddle import fluid\nfluid.CPUPlace()\n"
    folder = tree({"train": net, "utils.py": net})
    cli(".")
    (folder / "train").unlink()
    (folder / "train").mkdir()
    run = cli("undo", ".", "--force")
    assert (run.status, "train is a folder now" in run.err, (folder / "utils.py").read_text()) == (
        1,
        True,
        net,
    )


def test_format_1_opens_and_a_later_format_is_refused(tree, cli):
    old, new = (hashlib.sha256(content).hexdigest() for content in (b"old\n", b"new\n"))
    manifest = {"format": 1, "files": {"a.py": [{"before": old, "after": new}]}}
    kept = {"a.py": "new\n", f".paddle-migrate/originals/a.py.{old[:12]}": "old\n"}
    folder = tree({**kept, ".paddle-migrate/manifest.json": json.dumps({**manifest, "format": 2})})
    run = cli("undo", ".")
    assert (run.status, "upgrade paddle-migrate" in run.err) == (2, True)
    tree({".paddle-migrate/manifest.json": json.dumps(manifest)})
    assert cli("undo", ".").status == 0
    assert (folder / "a.py").read_text() == "old\n"


def test_a_helper_module_stays_only_for_files_that_can_import_it(tree, snapshot):
    """The outer project has a helper module of its own, and its store lies above the inner one's."""
    folder = tree({"a.py": NET})
    paddle_migrate.plan(folder).apply()
    before = snapshot(tree({"env/site-packages/b/__init__.py": NET}))
    paddle_migrate.plan(inner := folder / "env/site-packages/b").apply()
    assert (inner / ".paddle-migrate").is_dir() and (inner / "fluid_compat.py").exists()
    paddle_migrate.undo(inner)
    assert snapshot(folder) == before


def test_the_helper_module_stays_for_a_file_that_no_run_wrote(tree, cli):
    folder = tree({"a.py": NET})
    cli(".")
    shutil.copy("a.py", "copy.py")
    assert (cli("undo", ".").status, (folder / "fluid_compat.py").exists()) == (0, True)
    os.remove("copy.py")
    assert (cli("undo", ".").status, os.listdir()) == (0, ["a.py"])


def test_files_that_came_out_the_same_are_each_found_in_a_renamed_folder(tree, cli, snapshot):
    other = NET.replace("paddle.fluid import layers", "paddle.fluid import layers, io")
    folder = tree({"old/one/net.py": NET, "old/two/net.py": other})
    before = snapshot(folder / "old")
    cli(".")
    assert (folder / "old/one/net.py").read_bytes() == (folder / "old/two/net.py").read_bytes()
    os.rename("old", "new")
    assert (cli("undo", ".").status, snapshot(folder / "new")) == (0, before)


@pytest.mark.parametrize("docstring", ['"""Our helpers."""', ""])
@pytest.mark.parametrize("has_checksums", [True, False])
def test_a_helper_module_without_its_header_is_not_overwritten(tree, cli, docstring, has_checksums):
    helpers = tree({"a.py": NET}) / "fluid_compat.py"
    cli(".")
    text = docstring + helpers.read_text().split('"""', 2)[2].replace("\n\n\ndef", "\nMINE = 1\n\n\ndef", 1)
    helpers.write_text(text if has_checksums else text.partition("# Checksums")[0])
    tree({"b.py": NET.replace("l2_normalize", "cos_sim")})
    assert (cli(".").status, cli(".", "--check").status) == (0, 0)
    assert ("MINE = 1" in helpers.read_text(), "def cos_sim" in helpers.read_text()) == (True, has_checksums)
