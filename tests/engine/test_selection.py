"""Choosing what is migrated."""

import pytest

from paddle_migrate import migrate_source, plan

NET = """\
import numpy as np
import paddle.fluid as fluid
L = fluid.layers


def net(x):
    return L.tanh(L.relu(x)), fluid.CPUPlace(), np.int
"""


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--select", "layers.tanh"], "paddle.tanh(L.relu(x)), fluid.CPUPlace(), np.int"),
        (["--select", "fluid.layers,python"], "paddle.tanh(F.relu(x)), fluid.CPUPlace(), int"),
        (
            ["--select", "layers", "--ignore", "paddle.fluid.layers.nn.relu"],
            "paddle.tanh(L.relu(x)), fluid.CPUPlace(), np.int",
        ),
        (["--select", "relu", "--ignore", "layers"], "L.tanh(F.relu(x)), fluid.CPUPlace(), np.int"),
        (["--ignore", "layers.t*", "--ignore", "python"], "L.tanh(F.relu(x)), paddle.CPUPlace(), np.int"),
    ],
)
def test_select_and_ignore(tree, cli, arguments, expected):
    file = tree({"net.py": NET}) / "net.py"
    assert cli(".", *arguments).status == 0
    text = file.read_text()
    assert text.endswith(f"return {expected}\n")
    assert "import paddle.fluid as fluid" in text
    assert ("L = fluid.layers" in text) == ("L." in expected)
    assert cli(".").status == 0
    assert file.read_text().endswith("return paddle.tanh(F.relu(x)), paddle.CPUPlace(), int\n")
    assert "fluid" not in file.read_text()


def test_a_comment_protects_its_statement():
    kept = [
        "    a = fluid.layers.tanh(np.int)  # paddle-migrate: ignore\n",
        "    # paddle-migrate: ignore\n    b = fluid.layers.no_such_thing(\n        x)\n",
        "    c = fluid.layers.exp(  # paddle-migrate: ignore\n        fluid.layers.exp(x))\n",
        "    if fluid.is_compiled_with_cuda():  # paddle-migrate: ignore\n",
    ]
    rest = "        return fluid.layers.exp(x), '# paddle-migrate: ignore'\n"
    rest += "    return fluid.layers.exp(fluid.layers.tanh(x))  # paddle-migrate: ignore[tanh]\n"
    result = migrate_source(
        f"import numpy as np\nimport paddle.fluid as fluid\ndef f(x):\n{''.join(kept)}{rest}"
    )
    assert result.findings == ()
    assert "".join(kept) + rest.replace("fluid.layers.exp", "paddle.exp") in result.text
    assert "import paddle\nimport paddle.fluid as fluid\n" in result.text


@pytest.mark.parametrize(
    "text", [f"# paddle-migrate: ignore\n{NET}", f"{NET}# paddle-migrate: ignore-file\n"]
)
def test_a_comment_protects_a_file(text):
    assert migrate_source(text).text == text


@pytest.mark.parametrize(("select", "todos"), [("python", 0), ("layers.relu", 1)])
def test_half_of_a_pattern_is_marked_only_if_code_round_it_is_migrated(tree, select, todos):
    script = """
        import paddle.fluid as fluid
        x = fluid.data("x", [None, 2])
        y = fluid.layers.relu(x)
        loader = fluid.io.DataLoader.from_generator(feed_list=[x], capacity=2, iterable=True)
        loader.set_batch_generator(batches, places=fluid.CPUPlace())
        for feed in loader():
            fluid.Executor().run(feed=feed)
    """
    findings = plan(tree({"train.py": script}), select=[select]).findings
    assert sum("cannot be migrated without it" in finding.message for finding in findings) == todos


def changed(folder, *paths, **options):
    return [change.path.relative_to(folder).as_posix() for change in plan(*paths, **options).changes]


FILES = dict.fromkeys(["a.py", "b_pb2.py", "third/c.py", "src/third/d.py", "src/e.py"], NET)


@pytest.mark.parametrize(
    ("patterns", "left"),
    [
        (["third"], "a.py b_pb2.py src/e.py"),
        (["*_pb2.py", "src/"], "a.py third/c.py"),
        (["src/third"], "a.py b_pb2.py src/e.py third/c.py"),
        (["./third/*.py", "**/e.py"], "a.py b_pb2.py src/third/d.py"),
    ],
)
def test_exclude(tree, patterns, left):
    folder = tree(FILES)
    assert changed(folder, ".", exclude=patterns) == left.split()


def test_gitignore_and_environments_hide_files_unless_they_are_named(tree):
    ignores = {
        ".gitignore": "/third\n*_pb2.py\n*.py\n!a.py\n\\\n",
        "src/.gitignore": "!e.py\n",
        ".git/HEAD": "",
    }
    folder = tree({**FILES, **ignores, "env/pyvenv.cfg": "", "env/lib/a.py": NET})
    assert changed(folder, ".") == ["a.py", "src/e.py"]
    assert changed(folder, "src") == ["src/e.py"]
    assert changed(folder, "third", "b_pb2.py") == ["b_pb2.py", "third/c.py"]


def test_pyproject_gives_defaults_under_the_flags(tree, cli):
    table = "[tool.paddle-migrate]\nexclude = ['src/third']\nselect = ['layers']\nignore = ['relu']\n"
    folder = tree({**FILES, "pyproject.toml": table})
    assert changed(folder, "src") == ["src/e.py"]
    assert changed(folder, "src", exclude=["e.py"]) == ["src/third/d.py"]
    assert b"paddle.tanh(L.relu(x)), fluid.CPUPlace()" in cli("a.py", "--diff").out
    assert b"L.tanh(F.relu(x))" in cli("a.py", "--diff", "--select", "relu").out
    assert cli("a.py", "--diff", "--ignore", "tanh").out == b""


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("exclud = []", "no option `exclud`"),
        ("select = 'layers'", "a list of strings"),
        ("ignore = ['layers.nope']", "`layers.nope` is no rule id"),
        ("jobs = 0", "from 1 up"),
        ("to = ", "pyproject.toml cannot be read"),
    ],
)
def test_a_wrong_setting_is_named(tree, cli, table, message):
    tree({"a.py": NET, "pyproject.toml": f"[tool.paddle-migrate]\n{table}\n"})
    run = cli(".")
    assert (run.status, message in run.err) == (2, True)
