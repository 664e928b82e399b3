import contextlib
import io
import os
import textwrap
from dataclasses import dataclass

import pytest
from hypothesis import settings

from paddle_migrate.cli import main

# Paddle 1.8.5 otherwise touches 500 MB in each process, which takes longer than most cases do.
os.environ.update(FLAGS_initial_cpu_memory_in_mb="4")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")


@dataclass
class Run:
    status: int
    out: bytes
    err: str


@pytest.fixture
def tree(tmp_path, monkeypatch):
    """Writes files, given by name, into an empty current folder."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)

    def write(files):
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            data = content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()
            (folder / name).write_bytes(data)
        return folder

    return write


@pytest.fixture
def cli(monkeypatch):
    """Runs the command line in this process."""

    def run(*arguments, answers=""):
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", newline="") for _ in range(2))
        monkeypatch.setattr("sys.stdin", io.StringIO(answers))
        with (
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            pytest.raises(SystemExit) as end,
        ):
            main([str(argument) for argument in arguments])
        out.flush()
        err.flush()
        return Run(end.value.code, out.buffer.getvalue(), err.buffer.getvalue().decode())

    return run


@pytest.fixture
def snapshot():
    """The bytes of every file below a folder, apart from the kept originals."""

    def read(folder):
        files = (path for path in sorted(folder.rglob("*")) if path.is_file())
        names = {path.relative_to(folder).as_posix(): path for path in files}
        return {name: path.read_bytes() for name, path in names.items() if ".paddle-migrate/" not in name}

    return read
