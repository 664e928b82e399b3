"""Looking before writing: the patch, the check, the questions and the reports."""

import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NET = "import paddle.fluid as fluid\n\n\ndef net(x):\n    return fluid.layers.l2_normalize(x, 0)\n"
MARKED = NET.replace("l2_normalize(x, 0)", "tanh(fluid.layers.no_such_thing(x))")


@pytest.mark.parametrize(
    "command", [["git", "apply"], ["patch", "-p1", "--no-backup-if-mismatch"]], ids=["git", "patch"]
)
def test_the_patch_gives_the_bytes_of_a_real_run(tree, cli, snapshot, tmp_path, command):
    folder = tree({
        "plain.py": NET,
        "模型 一/crlf.py": NET.replace("\n", "\r\n").encode(),
        "bom.py": NET.encode("utf-8-sig"),
        "gbk.py": f"# coding: gbk\n# 注释\n{NET}".encode("gbk"),
        "unfinished.py": NET.rstrip().encode(),
        "feed.py": NET.replace("\n\n\n", "\n\f\n").encode(),
    })  # fmt: skip
    before, copy = snapshot(folder), shutil.copytree(folder, tmp_path / "copy")
    dry = cli(".", "--dry-run")
    assert (dry.status, snapshot(folder)) == (0, before)
    assert not (folder / ".paddle-migrate").exists()
    subprocess.run(command, input=dry.out, cwd=copy, check=True)
    assert cli(".").out == b""
    assert snapshot(copy) == snapshot(folder)
    assert "模型 一/fluid_compat.py" in snapshot(copy)


def on_a_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "paddle_migrate", *arguments]
    variables = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=variables):
        os.close(theirs)
        seen = b""
        try:
            while chunk := os.read(ours, 4096):
                seen += chunk
        except OSError:  # The other end has closed.
            os.close(ours)
    return seen


def test_a_terminal_gets_colour_and_progress_and_no_escapes_from_the_file(tree):
    tree({f"net{index}.py": NET + "# \x1b]0;title\x07\n" for index in range(40)})
    seen = on_a_terminal(".", "--dry-run")
    assert b"\x1b[32m+import fluid_compat" in seen
    assert b"Migrating" in seen
    assert b"\x1b]0;" not in seen
    assert b"\x1b[32m+" not in on_a_terminal("net0.py", "--dry-run", NO_COLOR="1")


def test_check_fails_until_all_is_migrated(tree, cli, snapshot):
    folder = tree({"net.py": NET})
    checked = cli(".", "--check")
    assert (checked.status, checked.out, [*snapshot(folder)]) == (1, b"", ["net.py"])
    assert "Not migrated yet: net.py" in checked.err
    assert cli(".").status == cli(".", "--check").status == 0


def test_the_hooks_are_commands_that_work(tree, cli):
    tree({"net.py": NET, "made/net.py": NET, "pyproject.toml": "[tool.paddle-migrate]\nexclude = ['made']\n"})
    lines = (ROOT / ".pre-commit-hooks.yaml").read_text().splitlines()
    check, fix = (line.split()[2:] for line in lines if line.strip().startswith("entry: paddle-migrate"))
    assert cli(*check, "made/net.py").status == 0
    assert [cli(*hook, "net.py").status for hook in (check, fix, check)] == [1, 0, 0]


def test_interactive_writes_accepted_files_with_their_helpers_only(tree, cli, snapshot):
    other = NET.replace("l2_normalize(x, 0)", "cos_sim(x, x)")
    folder = tree({"a.py": other, "b.py": NET, "c.py": other, "d.py": other})
    run = cli(".", "--interactive", answers="n\nwhat\ny\nq\n")
    files = snapshot(folder)
    assert run.status == 1
    assert "Migrate c.py?" in run.err and "Migrate d.py?" not in run.err
    assert files["a.py"] == files["c.py"] == files["d.py"] == other.encode()
    assert b"import fluid_compat" in files["b.py"]
    assert b"def l2_normalize" in files["fluid_compat.py"] and b"cos_sim" not in files["fluid_compat.py"]
    assert cli(".", "--interactive", answers="a\n").status == 0
    assert b"def cos_sim" in snapshot(folder)["fluid_compat.py"]


def test_interactive_without_an_answer_writes_nothing(tree, cli, snapshot):
    folder = tree({"a.py": NET, "b.py": NET})
    assert cli(".", "--interactive", answers="y\n").status == 1
    assert snapshot(folder) == {"a.py": NET.encode(), "b.py": NET.encode()}


def test_json_has_the_lines_of_the_files_as_they_are(tree, cli):
    tree({"net.py": MARKED})
    dry, real = (json.loads(cli(".", "--output-format", "json", *more).out) for more in (["--dry-run"], []))
    assert dry["patch"].startswith("--- a/net.py")
    assert [finding["line"] for finding in (*dry["findings"], *real["findings"])] == [5, 6]
    real["findings"][0].pop("message")
    api = "paddle.fluid.layers.no_such_thing"
    assert real == {
        "exit_code": 1,
        "written": True,
        "files_read": 1,
        "references_rewritten": 1,
        "source_versions": {"net.py": "1.8"},
        "changes": [{"path": "net.py", "created": False}],
        "findings": [{"kind": "todo", "path": "net.py", "cell": None, "line": 6, "api": api}],
        "patch": None,
    }


def test_github_annotations_keep_file_names_as_text(tree, cli):
    tree({"a,b\n::error::.py": MARKED})
    lines = cli(".", "--check", "--output-format", "github").out.decode().splitlines()
    start = "::warning file=a%2Cb%0A%3A%3Aerror%3A%3A.py,line={},title=paddle-migrate"
    assert [line.rpartition("::")[0] for line in lines] == [start.format(1), start.format(5)]


def test_the_page_shows_diff_and_findings_as_text(tree, cli):
    folder = tree(
        {
            "<i>.py": MARKED + "# <script>alert(1)</script>\n",
            "gbk.py": f"# coding: gbk\n# 注释\n{NET}".encode("gbk"),
        }
    )
    assert cli(".", "--dry-run", "--report", "report.html").status == 1
    page = (folder / "report.html").read_text("utf-8")
    assert "<script" not in page and "<i>" not in page and "http" not in page
    for text in (
        "&lt;script&gt;",
        "&lt;i&gt;.py",
        "注释",
        "line 5: paddle.fluid.layers.no_such_thing",
        "+import paddle",
    ):
        assert text in page


@pytest.mark.parametrize(
    ("name", "line", "is_old"),
    [
        ("requirements.txt", "paddlepaddle-gpu==1.8.5.post107", True),
        ("requirements/train.txt", "PaddlePaddle >= 1.6, < 2.0  # why", True),
        ("setup.py", "setup(install_requires=['numpy', 'paddlepaddle~=1.8'])", True),
        ("environment.yml", "  - paddlepaddle=1.7", True),
        ("requirements.txt", "paddlepaddle>=1.6", False),
        ("requirements.txt", "paddlepaddle-gpu==2.6.1.post120", False),
        ("requirements.txt", "# paddlepaddle==1.8.5", False),
    ],
)
def test_a_pin_of_an_old_paddle_is_reported(tree, cli, name, line, is_old):
    folder = tree({"net.py": NET, name: f"# needs\n{line}\n"})
    run = cli(".")
    assert (run.status, f"{name}:2: " in run.err) == (is_old, is_old)
    assert (folder / name).read_text() == f"# needs\n{line}\n"


def test_out_writes_a_whole_copy_and_never_over_anything(tree, cli, snapshot):
    folder = tree({"src/net.py": NET, "src/data.txt": "1\n"})
    assert cli("src", "--out", "new").status == 0
    assert [*snapshot(folder / "new")] == ["data.txt", "fluid_compat.py", "net.py"]
    assert (folder / "src/net.py").read_text() == NET
    again = cli("src", "--out", "new")
    assert (again.status, "is not an empty folder" in again.err) == (2, True)


@pytest.mark.parametrize(
    "arguments",
    [
        ["missing"],
        ["notes.txt"],
        ["empty"],
        [".", "--check", "--out", "x"],
        [".", "--report", "net.py"],
        ["undo", "."],
    ],
)
def test_a_bad_call_exits_2_and_changes_nothing(tree, cli, snapshot, arguments):
    folder = tree({"net.py": NET, "notes.txt": "", "empty/data.csv": ""})
    before, run = snapshot(folder), cli(*arguments)
    assert (run.status, "Error" in run.err, snapshot(folder)) == (2, True, before)
