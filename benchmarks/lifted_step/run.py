"""CPU time of a training step on Paddle 3: lifted onto the runner, and written with paddle.nn."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import paddle_migrate
from paddle_migrate.verify.runtimes.build import paddle3_python

HERE = Path(__file__).parent

with tempfile.TemporaryDirectory() as scratch:
    for name in ("networks.py", "compare.py.txt"):
        shutil.copy(HERE / name, scratch)
    paddle_migrate.plan(scratch, to="dygraph").apply()
    command = [paddle3_python(), "-W", "ignore", "compare.py.txt"]
    subprocess.run(command, cwd=scratch, env={**os.environ, "OMP_NUM_THREADS": "1"}, check=True)
