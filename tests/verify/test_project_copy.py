"""Scripts run in a copy, and the user's files stay as they are."""

from pathlib import Path

from ports import run_command

from paddle_migrate.verify import Side
from paddle_migrate.verify.guard.sandbox import Sandbox

LARGE = b"x" * (2 << 20)
WRITES = """
import os, shutil, sys
assert open(sys.argv[1]).read() == "given" and sys.argv[3:] == ["--steps", "two words"]
for path in ("small.ckpt", "large.ckpt", "../common/log.txt", sys.argv[2]):
    open(path, "ab").write(b"!")
    assert open(path, "rb").read()[-2:] == b"x!"
shutil.rmtree("runs")
os.system("rm ../common/old.ckpt")
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_script_gets_its_arguments_and_changes_none_of_the_users_files(port):
    pair = port("same_static_dropout_bn").edit_both("import numpy as np\n", f"import numpy as np\n{WRITES}")
    pair.edit(
        "for step in", "fluid.io.save_params(exe, '../common', filename='log.txt')\nfor step in", ["old"]
    )
    files = {"common/log.txt": b"x", "common/old.ckpt": b"x", "absolute.txt": b"x", "given.txt": b"given"}
    for side in ("old", "new"):
        files |= {f"{side}/small.ckpt": b"x", f"{side}/large.ckpt": LARGE, f"{side}/runs/1": b"x"}
    for name, content in files.items():
        (pair.folder / name).parent.mkdir(exist_ok=True)
        (pair.folder / name).write_bytes(content)
    before = contents(pair.folder)
    arguments = ["given.txt", pair.folder / "absolute.txt", "--steps", "two words"]
    done = run_command("verify", "old/main.py", "new/main.py", "--", *arguments, cwd=pair.folder)
    assert done.returncode == 0, done.stderr
    assert contents(pair.folder) == before


def test_data_is_linked_and_code_is_copied_with_its_overlay(tmp_path):
    root = tmp_path / "project"
    (root / "images").mkdir(parents=True)
    for number in range(2001):
        (root / "images" / f"{number}.jpg").touch()
    files = {"weights.bin": LARGE, "train.py": b"new", "fluid_compat.py": b"", "config.yml": b"a: 1"}
    for name, content in files.items():
        (root / name).write_bytes(content)
    overlay = {"train.py": b"old", "fluid_compat.py": None}
    sandbox = Sandbox(Side(root, Path("train.py"), overlay), tmp_path / "scratch/cpu/old")
    sandbox.fill()
    linked = {path.name: path.is_symlink() for path in sandbox.root.iterdir()}
    assert linked == {"images": True, "weights.bin": True, "train.py": False, "config.yml": False}
    assert [(folder / "train.py").read_bytes() for folder in (sandbox.root, root)] == [b"old", b"new"]
