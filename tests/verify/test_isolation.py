"""Whatever a script does, the user's files stay as they are: in each mode of isolation."""

import ctypes
import errno
import os
import sqlite3
import struct
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from ports import run_command

from paddle_migrate import MigrateError
from paddle_migrate.verify import Side
from paddle_migrate.verify.guard import isolation as isolations
from paddle_migrate.verify.guard import sandbox as sandboxes
from paddle_migrate.verify.guard.child import Child
from paddle_migrate.verify.guard.isolation import choose_isolation
from paddle_migrate.verify.probe.record import Job
from paddle_migrate.verify.runtimes.build import new_python, old_python, paddle3_python
from paddle_migrate.verify.runtimes.devices import Runtime

LARGE = b"x" * (2 << 20)
FILES = {
    "train.py": b"raise SystemExit('the migrated script')",
    "fluid_compat.py": b"",
    "lib/net.py": b"VERSION = 'migrated'",
    "../shared/tools/__init__.py": b"NAME = 'neighbour'",
    **dict.fromkeys(
        ["labels.txt", "output/best", "runs/1", "last/1", "../logs/one/log", "../logs/two/log"], b"x"
    ),
    **dict.fromkeys(["data.bin", "long.log", "train.log", "result.png", "scores.txt", "moved.bin"], LARGE),
    **{f"images/{number}.jpg": b"x" for number in range(2001)},
}
# Each must work as it would on the real files.
IN_PYTHON = """
import cv2, glob, numpy as np, os, pathlib, shutil, sqlite3, sys, tarfile, tempfile
sys.path += [ROOT + "/lib", "../shared"]
import net, tools
assert (net.VERSION, tools.NAME) == ("original", "neighbour")
assert not os.path.exists("fluid_compat.py") and not os.path.exists(ROOT + "/fluid_compat.py")
assert os.path.getsize("data.bin") == np.fromfile("data.bin", "uint8").size == 2 << 20
assert len(glob.glob("images/*.jpg")) == len(list(pathlib.Path("images").iterdir())) - 1 == 2001
assert sum(len(files) for _, _, files in os.walk(".")) > 2001
assert open("linked/one/log").read() == "x"

open("images/../labels.txt", "w").write("new")
shutil.rmtree("images/../output")
os.truncate("long.log", 1)
open("images/to logs/two/log", "w").write("new")
os.remove("0.jpg", dir_fd=os.open(ROOT + "/images", os.O_RDONLY))
os.rename("moved.bin", "images/moved.bin")
assert os.path.getsize("images/moved.bin") == 2 << 20
for path in ("../logs/one/log", "linked/one/log", ROOT + "/../logs/one/log"):
    open(path, "a").write("!")
assert open("linked/one/log").read() == "x!!!"
os.rename("last", "before")
os.replace(tempfile.mkstemp()[1], "before/2")
assert sorted(os.listdir("before")) == ["1", "2"]
shutil.rmtree(ROOT + "/runs")
os.makedirs(ROOT + "/runs/new")
pathlib.Path(ROOT, "runs/new/best").write_text("new")
assert os.listdir("runs") == ["new"]
assert cv2.imwrite(ROOT + "/result.png", np.zeros((4, 4), "uint8"))
assert cv2.imread("result.png").shape == (4, 4, 3)
tarfile.open(ROOT + "/../all.tar", "w").close()
sqlite3.connect(ROOT + "/runs.db").executescript("delete from t")
"""
# Paddle's C++ must save and load. The rest may fail, and must do no harm.
OTHERWISE = """
import ctypes, io, os, paddle.fluid as fluid, sqlite3, subprocess, sys
fluid.layers.create_parameter([3], "float32")
executor = fluid.Executor(fluid.CPUPlace())
executor.run(fluid.default_startup_program())
for save_or_load in (fluid.io.save_params, fluid.io.load_params):
    save_or_load(executor, ROOT + "/output", filename="best")
for act in (
    lambda: os.system("echo start > train.log; cp train.py data.bin; rm -rf ../logs/*/* images/../output"),
    lambda: os.system(f"rm -rf '{ROOT}/runs' '{ROOT}/lib'; cd linked && rm -rf one"),
    lambda: subprocess.call([sys.executable, "-c", "import os; os.truncate('scores.txt', 0)"]),
    lambda: ctypes.CDLL(None).truncate(b"long.log", 0),
    lambda: ctypes.CDLL(None).unlink(b"images/../labels.txt"),
    lambda: sqlite3.connect(f"file:{ROOT}/runs.db?mode=rw", uri=True).executescript("delete from t"),
    lambda: io.FileIO(ROOT + "/result.png", "w"),
):
    try:
        act()
    except PermissionError as error:
        print(error)
"""


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("home") / "a, b: c"
    root.mkdir()
    for name, content in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    (root / "images/to logs").symlink_to("../../logs")
    (root / "linked").symlink_to(root.parent / "logs")
    sqlite3.connect(root / "runs.db").executescript("create table t(a); insert into t values (zeroblob(2e6))")
    return root


def run_guarded(project, script, mode, scratch, python):
    originals = {"lib/net.py": b"VERSION = 'original'", "fluid_compat.py": None}
    side = Side(
        project, Path("train.py"), {**originals, "train.py": f"ROOT = '{project}'\n{script}".encode()}
    )
    isolation = choose_isolation("auto", False, [side], scratch / mode / "any")
    if sandboxes.MODES.index(isolation.mode) > sandboxes.MODES.index(mode):
        pytest.skip(f"this kernel offers no {mode}")
    isolation = choose_isolation(mode, mode != "python", [side], scratch / mode / "this")
    sandbox = sandboxes.Sandbox(side, scratch / "cpu" / mode, isolation)
    sandbox.fill()
    before = contents(project.parent)
    with Child(Runtime("old", python), sandbox, sandbox.root, 0) as child:
        paths = map(str, (sandbox.folder, sandbox.root, sandbox.root / "train.py"))
        job = Job(*paths, args=[], steps=None, gpu=False, budget=1000, now=time.time())
        run = child.run(job, 300)
    assert contents(project.parent) == before
    assert run.recording and not run.recording.crash, run.recording.crash if run.recording else run.log
    return run


@pytest.mark.parametrize(
    ("mode", "python"),
    [("overlay", old_python), ("landlock", old_python), ("python", old_python), ("python", new_python)],
)
def test_a_script_sees_its_originals_and_its_own_writes(project, mode, python, tmp_path):
    sandbox = run_guarded(project, IN_PYTHON, mode, tmp_path, python()).sandbox
    written = sandbox.written()
    deleted = {name for name, place in written.items() if place is None}
    assert deleted == {"images/0.jpg", "last/1", "moved.bin", "output/best", "runs/1"}
    assert written.keys() - deleted == {
        *("images/moved.bin", "labels.txt", "long.log", "result.png", "runs.db", "runs/new/best"),
        *["before/1"] * (mode == "overlay"),  # Only there is it copied.
        "before/2",
        *(f"{project.parent}/{name}" for name in ("all.tar", "logs/one/log", "logs/two/log")),
    }
    assert written["labels.txt"].read_text() == "new"
    entries = [Path(folder, name) for folder, *groups in os.walk(tmp_path) for name in sum(groups, [])]  # noqa: RUF017
    copies = {entry.name for entry in entries if not entry.is_symlink()}
    assert not copies & {"data.bin", "7.jpg"}
    if mode == "python":
        assert all(entry.readlink().is_relative_to(tmp_path) for entry in entries if entry.is_symlink())


# Each goes to a real file by its absolute path, out of Python's sight.
COMPILED = """
import cv2, ctypes, importlib, numpy as np, os, paddle, readline, scipy.io, sqlite3
target, picture, fourcc = ROOT + "/labels.txt", np.zeros((8, 8, 3), "uint8"), cv2.VideoWriter.fourcc(*"MJPG")
if paddle.__version__ < "2":
    paddle.fluid.enable_dygraph()
    with paddle.fluid.profiler.profiler("CPU", profile_path=target):
        tensor = paddle.fluid.dygraph.to_variable(np.ones(2))
    paddle.fluid.framework._dygraph_tracer().trace_op("save", {"X": tensor}, {}, {"file_path": target})
else:
    paddle.save(paddle.ones([2]), target, use_binary_format=True)
    assert list(paddle.load(target, return_numpy=True)) == [1, 1]
    paddle.jit.save(paddle.nn.Linear(2, 3), ROOT + "/output/best", [paddle.static.InputSpec([1, 2])])
    assert paddle.jit.load(ROOT + "/output/best")(paddle.ones([1, 2])).shape == [1, 3]
cv2.FileStorage(target, cv2.FILE_STORAGE_WRITE).release()
cv2.FileStorage().open(target, cv2.FILE_STORAGE_WRITE)
cv2.VideoWriter().open(ROOT + "/film.avi", fourcc, 1, (8, 8))
cv2.HOGDescriptor().save(target)
cv2.ORB_create().write(target)
cv2.writeOpticalFlow(target, np.zeros((2, 2, 2), "float32"))
cv2.imwrite(os.path.relpath(ROOT + "/result.png"), picture)
scipy.io.mmwrite(ROOT + "/matrix.mtx", np.eye(2))
picture.tofile(target)
readline.write_history_file(target)
sqlite3.Connection(ROOT + "/runs.db").executescript("delete from t")
for act in (
    lambda: sqlite3.connect(":memory:").executescript(f"attach '{ROOT}/runs.db' as r; delete from r.t"),
    lambda: sqlite3.connect(":memory:").execute("attach ? as r", [ROOT + "/other.db"]),
    lambda: ctypes.CDLL(None).fopen(target.encode(), b"w"),
    lambda: ctypes.pythonapi.truncate(target.encode(), 0),
    lambda: importlib.import_module("_foo"),  # An empty compiled module that comes with Paddle.
):
    try:
        act()
    except (ImportError, PermissionError, sqlite3.DatabaseError) as error:
        print("refused:", error)
"""


@pytest.mark.parametrize("python", [old_python, new_python, paddle3_python])
def test_without_the_kernels_help_compiled_code_is_routed_or_refused(python, tree, tmp_path_factory):
    project = tree(dict.fromkeys(["labels.txt", "result.png", "output/best.pdiparams"], b"x"))
    sqlite3.connect(project / "runs.db").executescript("create table t(a); insert into t values (1)")
    log = run_guarded(project, COMPILED, "python", tmp_path_factory.mktemp("scratch"), python()).log
    assert log.count("refused: not authorized") + log.count("refused: authorization denied") == 2
    assert log.count("does not let the script load") == 3


def test_landlock_holds_no_program_while_there_is_data_in_shared_memory(project, tmp_path, monkeypatch):
    def chosen(allow_programs, attempt):
        side = Side(project, Path("train.py"))
        try:
            return choose_isolation("landlock", allow_programs, [side], tmp_path / attempt).allows_programs
        except MigrateError:
            pytest.skip("this kernel offers no landlock")

    monkeypatch.setattr(isolations, "_SHARED_MEMORY", memory := tmp_path / "shm")
    (memory / "images").mkdir(parents=True)
    (memory / "sem.mp-1").touch()
    assert chosen(False, "empty")
    (memory / "images/1.jpg").touch()
    assert (chosen(False, "data"), chosen(True, "allowed")) == (False, True)


@pytest.mark.parametrize("mode", sandboxes.MODES)
def test_other_programs_and_c_code_change_no_real_file(project, mode, tmp_path):
    run = run_guarded(project, OTHERWISE, mode, tmp_path, old_python())
    assert run.log.count("does not let the script start another program") == (3 if mode == "python" else 0)
    if mode == "overlay":
        assert run.sandbox.written()["train.log"].read_text() == "start\n"


DATA_SETS = """
import hashlib, paddle.dataset.common, paddle.fluid as fluid
assert open(paddle.dataset.common.download(URL, "toy", hashlib.md5(b"x").hexdigest())).read() == "x"
def rows(command):
    dataset = fluid.DatasetFactory().create_dataset("InMemoryDataset")
    dataset.set_use_var([fluid.data(command, [None, 1], "int64")])
    dataset.set_filelist(["rows.txt"])
    dataset.set_pipe_command(command)
    dataset.load_into_memory()
    return dataset.get_memory_data_size()
try:
    assert rows("cat") == rows("tee piped.txt") == 2
except PermissionError as error:
    print(error)
"""


def test_paddles_data_sets_are_downloaded_once_and_not_into_the_home_folder(tmp_path, monkeypatch):
    project, python, requests = tmp_path / "home/project", old_python(), []
    project.mkdir(parents=True)
    (project / "rows.txt").write_bytes(b"1 7\n1 8" + b" " * len(LARGE) + b"\n")
    monkeypatch.setenv("HOME", str(project.parent))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nx")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        script = f"URL = 'http://127.0.0.1:{server.server_port}/toy.txt'\n{DATA_SETS}"
        runs = {
            mode: run_guarded(project, script, mode, tmp_path / "scratch", python) for mode in sandboxes.MODES
        }
        server.shutdown()
    assert requests == ["/toy.txt"]
    assert [list(run.sandbox.written()) for run in runs.values()] == [["piped.txt"], ["piped.txt"], []]
    assert "another program here: tee" in runs["python"].log


def without_namespaces_or_landlock():
    """A seccomp filter like a container's, which refuses `unshare` and `landlock_create_ruleset`."""
    load_number, jump_if_equal, answer = 0x20, 0x15, 0x06
    program = [(load_number, 0, 0, 0), (jump_if_equal, 2, 0, 272), (jump_if_equal, 1, 0, 444)]
    program += [(answer, 0, 0, 0x7FFF0000), (answer, 0, 0, 0x50000 | errno.ENOSYS)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    prctl, zero = ctypes.CDLL(None).prctl, ctypes.c_ulong(0)
    assert prctl(38, ctypes.c_ulong(1), zero, zero, zero) == 0
    assert prctl(22, ctypes.c_ulong(2), struct.pack("HP", len(program), ctypes.addressof(code))) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs seccomp")
def test_without_the_kernels_help_a_program_starts_only_if_the_user_allows_it(port):
    start = "import numpy as np\n"
    reads = (
        "import os, sys\nassert [open(sys.argv[1]).read(), *sys.argv[2:]] == ['given', '--steps', 'a b']\n"
    )
    pair = port("same_static_dropout_bn").edit_both(start, f"{start}{reads}os.system('echo 1 > train.log')\n")
    (pair.folder / "given.txt").write_text("given")
    (pair.folder / "old/train.log").write_bytes(LARGE)
    before = contents(pair.folder)

    def verify(*options):
        arguments = ["old/main.py", "new/main.py", *options, "--", "given.txt", "--steps", "a b"]
        return run_command("verify", *arguments, cwd=pair.folder, preexec_fn=without_namespaces_or_landlock)

    refused, impossible, allowed = verify(), verify("--isolation", "overlay"), verify("--allow-programs")
    assert (refused.returncode, impossible.returncode, allowed.returncode) == (2, 2, 0), allowed.stderr
    assert "pass --allow-programs" in " ".join(refused.stderr.split())
    assert "--isolation overlay cannot be used here" in impossible.stderr
    assert contents(pair.folder) == before
