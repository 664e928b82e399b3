"""Two CPU workers under `python -m paddle.distributed.launch` take the steps that 1.8.5 took on its places.

Paddle's key-value server listens on every interface, so the workers get a network that has only loopback.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import paddle_migrate
from paddle_migrate.verify.runtimes.build import new_python

PROGRAM = Path(__file__).parent / "programs" / "four_places"
ENVIRONMENT = {**os.environ, "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
ON_LOOPBACK = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
LAUNCH = "-m paddle.distributed.launch --ips 127.0.0.1 --start_port 36170 --nproc_per_node 2 --log_dir logs"


def numbers(output):
    return [
        float(word) for line in output.splitlines() if line.startswith("OUT ") for word in line.split()[2:]
    ]


def launched(folder, *arguments):
    """What each worker printed."""
    command = [
        *ON_LOOPBACK,
        "timeout",
        "-k",
        "5",
        "200",
        new_python(),
        *LAUNCH.split(),
        "main.py",
        *arguments,
    ]
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    logs = [file.read_text() for file in sorted(folder.glob("logs/workerlog.*"))]
    assert done.returncode == 0, "\n".join(text[-2000:] for text in [done.stderr, *logs])
    return [numbers(log) for log in logs]


@pytest.fixture
def migrated(tmp_path):
    folder = shutil.copytree(PROGRAM, tmp_path / "project")
    plan = paddle_migrate.plan(folder)
    assert plan.findings == ()
    plan.apply()
    return folder


def test_workers_share_the_places_of_a_script(migrated):
    expected = pytest.approx(numbers((PROGRAM / "expected.txt").read_text()), rel=2e-4, abs=2e-6)
    assert launched(migrated) == [expected, expected]


def test_trainers_that_read_their_own_data_add_up_their_gradients(migrated):
    weights = numbers((PROGRAM / "expected.txt").read_text().splitlines()[-1])
    ends = [printed[-len(weights) :] for printed in launched(migrated, "trainers")]
    assert ends == [pytest.approx(weights, rel=2e-4, abs=2e-6)] * 2
