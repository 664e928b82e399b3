"""The forms of the command, its outputs and its refusals."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from ports import COMMAND, HERE, PROGRAMS, run_command

from paddle_migrate.verify.failures import how_to_add
from paddle_migrate.verify.runtimes.devices import Runtime
from paddle_migrate.verify.runtimes.installer import uv


def test_a_migrated_project_is_verified_against_its_kept_originals(tmp_path):
    project = shutil.copytree(HERE.parents[1] / "samples/unet", tmp_path / "unet")
    assert run_command(project).returncode == 0
    done = run_command(
        "verify", "train.py", "--output-format", "json", "--", "--use_gpu", "--batches", 2, cwd=project
    )
    result = json.loads(done.stdout)
    assert (done.returncode, result["verdict"], result["steps"]) == (0, "same", 4), done.stderr
    assert result["versions"] == {"old": "1.8.5", "new": "2.6.2"}
    assert result["losses"]["new"] == pytest.approx(result["losses"]["old"], rel=1e-5)
    assert {"data", "initializer", "forward", "gradient", "update", "evaluation"} <= {
        row["kind"] for row in result["rows"]
    }


def test_a_layer_is_fed_real_data(tmp_path):
    random = np.random.default_rng(0)
    np.savez(tmp_path / "data.npz", random.random((2, 3, 4), "float32"), random.random((2, 3, 3), "float32"))
    models = ["masked/old.py:Attention", "masked/new.py:Attention"]
    done = run_command("verify", *models, "--input", tmp_path / "data.npz", cwd=PROGRAMS)
    assert done.returncode == 0, done.stderr
    assert re.search(r"^gradient +2 .* agree", done.stderr, re.MULTILINE)


def test_the_report_of_a_model_function_stands_alone_and_keeps_source_as_text(tmp_path):
    (tmp_path / "old.py").write_text(
        "from paddle.fluid import embedding, layers\n"
        "def net(ids):\n    return layers.leaky_relu(embedding(ids, [9, 4]))\n"
    )
    (tmp_path / "new.py").write_text(
        "from paddle import nn, static\n"
        "def net(ids):\n    return nn.functional.leaky_relu(static.nn.embedding(ids, [9, 4]))  # <script>$x\n"
    )
    done = run_command(
        "verify",
        "old.py:net",
        "new.py:net",
        "--input",
        "2x5:int64:9",
        "--report",
        "report.html",
        cwd=tmp_path,
    )
    page = (tmp_path / "report.html").read_text()
    assert done.stderr.endswith("differs: first at new.py:3\n")
    assert "# &lt;script&gt;$x" in page
    assert not re.search(r"<script|<link|src=|https?:", page)
    assert (page.count("<svg"), page.count("<polyline")) == (2, 2)
    assert '<circle class="differs"' in page


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("absent.py new.py", "absent.py does not exist"),
        (". new.py", "is a folder"),
        ("new.py", "no originals are kept"),
        ("old.py new.py --steps 0", "steps must be"),
        ("old.py new.py --new-paddle 2.5", "must be one of 2.6, 3.3"),
        ("old.py new.py --rtol nan", "rtol must be"),
        ("old.py new.py --timeout -1", "timeout must be"),
        ("old.py new.py --report old.py", "must end in .html"),
        ("old.py new.py --report absent/report.html", "not a writable folder"),
        ("old.py new.py --old-python absent", "not a Python interpreter"),
        ("old.py:Attention new.py:Attention", "together with --input"),
        ("old.py:Attention new.py:Attention --input 2by3", "cannot read the input"),
        ("old.py:Attention new.py:Attention --input absent.npz", "cannot read absent.npz"),
    ],
)
def test_a_bad_call_is_refused(cli, monkeypatch, arguments, complaint):
    monkeypatch.chdir(PROGRAMS / "masked")
    done = cli("verify", *arguments.split())
    assert (done.status, done.out) == (2, b"")
    assert complaint in done.err


def test_a_rewrite_passes_verifys_options_and_arguments_on_and_says_what_to_install(tree, cli):
    script = (HERE / "pairs/same_dygraph/old/main.py").read_text()
    tree({"main.py": script + "import sys\nassert sys.argv[1:] == ['--out', 'x']\n"})
    assert "--device goes with --verify" in cli(".", "--device", "cpu").err
    assert cli("--check", "--", "main.py").status == 1
    run = cli(".", "--verify", "main.py", "--device", "cpu", "--", "--out", "x")
    assert run.status == 0, run.err
    assert "on Python 3.8 to 3.12: pip install paddlepaddle==2.6.2 setuptools" in run.err
    assert "Both sides use the CPU" not in run.err


def test_a_terminal_shows_the_side_and_the_phase(port):
    pair = port("same_dygraph").edit_both("import numpy as np\n", "import numpy as np, time\ntime.sleep(1)\n")
    screen, terminal = pty.openpty()
    command = [*COMMAND, "verify", pair.old, pair.new, "--device", "cpu"]
    shown = b""
    with subprocess.Popen(command, stderr=terminal, env={**os.environ, "TERM": "xterm"}), suppress(OSError):
        os.close(terminal)
        while chunk := os.read(screen, 4096):
            shown += chunk
    assert b"The old side: start-up" in shown
    assert b"The new side: the script, before its first update" in shown


def test_the_command_that_adds_a_package_to_ones_own_interpreter_runs_as_printed(tmp_path):
    python = tmp_path / "my env/bin/python"
    uv("venv", "--python", sys.executable, python.parents[1])
    advice = how_to_add("attr", Runtime("old", python))
    subprocess.run(advice.split("`")[1], shell=True, check=True)
    subprocess.run([python, "-c", "import attr"], check=True)
    assert "--with attrs" in advice
