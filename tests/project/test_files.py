"""Files as people have them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from paddle_migrate import migrate_source

NET = """\
import paddle.fluid as fluid


def net(x):
    # 注释
    名 = fluid.layers.fc('é' and x,
        2, act='relu')
    return fluid.layers.relu(名)
"""
FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "gbk": lambda text: f"# -*- coding: gbk -*-\n{text}".encode("gbk"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_gives_the_clean_result_and_keeps_its_form(tree, cli, form):
    folder = tree({"模型/网络.py": FORMS[form](NET)})
    assert cli("模型").status == 0
    assert (folder / "模型/网络.py").read_bytes() == FORMS[form](migrate_source(NET).text)


def test_the_locale_makes_no_difference(tree, cli):
    tree({"模型/网络.py": NET})
    plain = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(
        [sys.executable, "-m", "paddle_migrate", ".", "--diff"], env=plain, capture_output=True
    )
    assert (done.returncode, done.stdout) == (0, cli(".", "--diff").out)


def test_code_without_paddle_keeps_its_bytes(tree, cli, snapshot):
    other = "import numpy as np\nimport tensorflow as tf\nfluid = tf.keras\nfluid.layers.fc(np.int)\n"
    folder = tree({"net.py": NET, "other.py": other, "older.py": f"{other}print 1 / 2\n"})
    before = snapshot(folder)
    assert cli(".").status == 0
    assert [name for name, content in snapshot(folder).items() if before[name] != content] == ["net.py"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"def f(:\n", "bad.py:1: has a syntax error"),
        (NET.encode("gbk"), "is not valid UTF-8 in line 5"),
        (NET.encode("utf-16"), "is not valid UTF-8"),
        (b"# coding: nope\n", "unknown encoding"),
        (b"x = 1\0\n", "null bytes"),
        (b"import paddle\n" * 200_000, "the limit is 2 MB"),
        (b"x = 1" + b" + 1" * 600, "the limit is 500 levels"),
        (b"x = 1" + b" + 1" * 200_000, "the limit is 500 levels"),
        (b"x = " + b"(" * 300 + b")" * 300, "too many nested parentheses"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_named_and_left_and_the_others_go_on(tree, cli, content, cause):
    folder = tree({"bad.py": content, "net.py": NET})
    run = cli(".")
    assert run.status == 1
    assert cause in run.err
    assert (folder / "bad.py").read_bytes() == content
    assert "fluid" not in (folder / "net.py").read_text("utf-8")


def test_code_just_inside_the_nesting_limit_is_migrated():
    result = migrate_source(
        "from paddle import fluid\ndef f(x):\n    return x" + " + fluid.layers.exp(x)" * 480
    )
    assert result.text.count("paddle.exp(x)") == 480


def test_an_unreadable_file_is_named(tree, cli, monkeypatch):
    folder = tree({"secret.py": NET, "net.py": NET})
    os.mkfifo(folder / "pipe.py")

    def read_bytes(path, real=Path.read_bytes):  # Modes do not stop root.
        if path.name == "secret.py":
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(Path, "read_bytes", read_bytes)
    run = cli(".")
    assert run.status == 1
    assert "secret.py: cannot be read: Permission denied" in run.err
    assert "pipe.py: is not a regular file" in run.err


def test_links_are_not_followed_out_of_the_tree_and_modes_stay(tree, cli):
    folder = tree({"outside/net.py": NET, "src/net.py": NET})
    (folder / "src/net.py").chmod(0o751)
    links = {"out.py": "../outside/net.py", "folder": "../outside", "gone.py": "nothing", "in.py": "net.py"}
    for name, target in links.items():
        (folder / "src" / name).symlink_to(target)
    run = cli("src")
    assert run.status == 1
    assert "gone.py: is a link to nothing" in run.err and "out.py: is a link out of the tree" in run.err
    assert (folder / "outside/net.py").read_text("utf-8") == NET
    assert all((folder / "src" / name).is_symlink() for name in links)
    assert (folder / "src/net.py").stat().st_mode & 0o777 == 0o751


PYTHON2 = """\
import paddle.fluid as fluid
def f(x, n, options):
\ttry:
\t\tprint "size", 7 / 2, n / 2, n / 2.0, float(n) / 3
        except KeyError, error:
\t\traise ValueError, "no"
\tfor key, value in options.iteritems():
\t\tn /= 0777
\treturn fluid.layers.relu(x) / n"""


def test_python_2_is_converted_and_divides_as_it_did():
    result = migrate_source(PYTHON2)
    compile(result.text, "", "exec")
    for text in (
        'print("size", 7 // 2, fluid_compat.classic_divide(n, 2), n / 2.0, float(n) / 3)',
        "except KeyError as error:",
        "in options.items():",
        "n = fluid_compat.classic_divide_in_place(n, 0o777)",
        "return F.relu(x) / n",
    ):
        assert text in result.text
    helpers = {}
    exec(result.helpers, helpers)
    assert [helpers["classic_divide"](n, 2) for n in (7, -7, 7.0)] == [3, -4, 3.5]
    assert "7 / 2, n / 2," in migrate_source(f"from __future__ import division\n{PYTHON2}").text


def notebook(*sources):
    cells = [
        {
            "cell_type": "code",
            "metadata": {},
            "outputs": [{"text": ["结果 fluid.layers"]}],
            "source": source.splitlines(True),
        }
        for source in sources
    ]
    text = {"cell_type": "markdown", "metadata": {}, "source": ["fluid.layers.tanh(x)"]}
    return (
        json.dumps({"cells": [text, *cells], "metadata": {}, "nbformat": 4}, indent=1, ensure_ascii=False)
        + "\n"
    )


def test_a_notebook_is_one_module_and_keeps_all_else(tree, cli):
    same = [
        "%%bash\nls fluid.layers",
        "a = (5\n% 2)\n",
        "",
        "import os",
        "files = !ls\nfor f in files:\n    !cat {f}",
    ]
    before = [
        "%matplotlib inline\nimport paddle.fluid as fluid",
        *same,
        "%%time\nx = fluid.data('x', [2])\nx?",
    ]
    after = [
        "%matplotlib inline\nimport paddle\n\npaddle.enable_static()",
        *same,
        "%%time\nx = paddle.static.data('x', [2])\nx?",
    ]
    folder = tree({"n.ipynb": notebook(*before, "%time y = fluid.layers.tanh(x)  # 注释\n").encode()})
    assert cli(".").status == 0
    assert (folder / "n.ipynb").read_text("utf-8") == notebook(*after, "%time y = paddle.tanh(x)  # 注释\n")
    assert cli(".", "--check").status == 0


def test_new_lines_in_a_cell_end_as_its_others_do(tree, cli):
    folder = tree({"n.ipynb": notebook("a = 1", "from paddle import fluid\r\nfluid.data('x', [a])").encode()})
    cli(".")
    lines = json.loads((folder / "n.ipynb").read_bytes())["cells"][-1]["source"]
    assert len(lines) > 2 and all(line.endswith("\r\n") for line in lines[:-1])


def test_findings_in_a_notebook_name_their_cell(tree, cli):
    cells = (
        "!pip install paddlepaddle==1.8.5\nfrom paddle import fluid",
        "def (",
        "print 'a'\nfluid.layers.no_such_thing()",
    )
    folder = tree({"n.ipynb": notebook(*cells).encode(), "bad.ipynb": "{", "old.ipynb": '{"worksheets": []}'})
    run = cli(".")
    assert run.status == 1
    for text in (
        "n.ipynb:cell 2:1: `paddlepaddle==1.8.5`",
        "n.ipynb:cell 3:1: this cell has a syntax error",
        "n.ipynb:cell 4:3: paddle.fluid.layers.no_such",
        "bad.ipynb: cannot be read as a notebook",
        "old.ipynb: cannot be read as a notebook",
    ):
        assert text in run.err
    assert "print('a')" in (folder / "n.ipynb").read_text("utf-8")
