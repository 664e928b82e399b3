"""A side that raises, hangs or dies is a result, and no process is left behind."""

import os
import signal
import subprocess
import time

import pytest
from ports import COMMAND, PROGRAMS

from paddle_migrate import verify
from paddle_migrate.verify.runtimes.build import old_python

UPDATE = "    opt.step()\n"


@pytest.mark.parametrize(
    ("script", "line", "message", "cause"),
    [
        ("numpy_input.py", "convolution(np.ones", "incompatible function arguments", "a NumPy array"),
        ("dynamic_py_reader.py", "py_reader(", "Python object is not type of St10shared_ptr", "py_reader"),
        ("float64_bilinear.py", "conv2d_transpose(", "object has no attribute 'dtype'", "only float32"),
        ("decoder/old.py", "reshape(alive", "numel must be", "The tensor is empty"),
        ("too_small.py", "concat([small", "shape = [2, 1, -1, -1]", ""),
    ],
)
def test_a_failure_of_the_old_side_gives_the_line_and_the_cause(script, line, message, cause):
    result = verify(PROGRAMS / script, PROGRAMS / "decoder/new.py", device="cpu")
    assert (result.verdict, result.failure.side) == ("not verified", "old")
    assert line in result.failure.location.source
    assert message in result.failure.message
    assert cause in (result.failure.cause or "")


def test_an_assertion_of_the_new_side_alone_differs():
    old, new = (f"{PROGRAMS}/masked/{side}.py:Attention" for side in ("old", "new"))
    result = verify(old, new, inputs=["2x3x4"], device="cpu")
    assert (result.verdict, result.failure.side) == ("differs", "new")
    assert result.failure.location.source.startswith("assert mask is not None")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("__import__('ctypes').CDLL(None).exit(255)", "status 255"),
        ("__import__('os').kill(__import__('os').getpid(), 11)", "SIGSEGV"),
    ],
)
def test_a_process_that_dies_gives_the_phase_and_the_line(port, statement, message):
    failure = port("same_dygraph").edit(UPDATE, f"{UPDATE}    step == 2 and {statement}\n").verify().failure
    assert (failure.side, failure.phase) == ("new", "step 4")
    assert statement in failure.location.source
    assert message in failure.message


def test_a_script_that_hangs_is_stopped_at_its_line(tmp_path):
    script = tmp_path / "wait.py"
    script.write_text("import time\ntime.sleep(600)\n")
    result = verify(script, script, timeout=3, device="cpu", new_python=old_python())
    assert (result.verdict, result.failure.location.line) == ("not verified", 2)
    assert "no result within 3 s" in result.failure.message


def test_a_runtime_that_dies_before_the_script_starts(port, tmp_path):
    python = tmp_path / "python"
    python.write_text(
        "#!/bin/sh\necho 'ImportError: libcudnn.so.7: cannot open shared object file'\nkill -SEGV $$\n"
    )
    python.chmod(0o755)
    result = port("same_dygraph").verify(old_python=python)
    assert (result.verdict, result.failure.side) == ("not verified", "old")
    assert "before the script's first line" in result.failure.phase
    assert "SIGSEGV" in result.failure.message
    assert "CUDA library" in result.failure.cause


def test_a_missing_package_is_not_the_fault_of_the_port(port):
    result = port("same_dygraph").edit("import paddle\n", "import paddle, absent_package\n").verify()
    assert result.verdict == "not verified"
    assert "The runtime has no absent_package" in result.failure.cause


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(process):
    state = subprocess.run(["ps", "-o", "stat=", "-p", process], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_no_process_outlives_the_command(tmp_path, stop, status):
    script, scratch = tmp_path / "project/spawn.py", tmp_path / "scratch"
    script.parent.mkdir()
    scratch.mkdir()
    script.write_text(
        "import os, subprocess\n"
        "worker = int(subprocess.getoutput('setsid sleep 600 > /dev/null 2>&1 & echo $!'))\n"
        "open(f'pids {os.getpid()} {worker}', 'w')\nos.system('sleep 600')\n"
    )
    command = subprocess.Popen(
        [*COMMAND, "verify", script, script, "--device", "cpu", "--allow-programs"],
        env={**os.environ, "TMPDIR": str(scratch)},
        # A test run that was started in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    marks = f"*/cpu/old-1/files{script.parent}/pids *"
    try:
        wait_until(lambda: any(scratch.glob(marks)))
        processes = next(scratch.glob(marks)).name.split()[1:]
        assert all(map(is_running, processes))
    finally:
        command.send_signal(stop)
    assert command.wait() == status
    wait_until(lambda: not any(map(is_running, processes)))
    assert stop == signal.SIGKILL or not any(scratch.iterdir())


def test_a_crash_before_the_first_update_comes_before_other_differences(port):
    pair = port("same_dygraph").edit("paddle.tanh", "F.sigmoid").edit(UPDATE, f"    1 / 0\n{UPDATE}")
    result = pair.verify()
    assert result.verdict == "differs"
    assert [found.location.source for found in result.divergences[:1]] == ["1 / 0"]
    assert len(result.divergences) > 1
