"""No fluid is left in silence, and ordinary input is not refused."""

import json
import subprocess
from pathlib import Path

import pytest

import paddle_migrate
from paddle_migrate import MigrateError, migrate_source, plan
from paddle_migrate.verify.runtimes.build import new_python

NET = "import paddle.fluid as fluid\n\n\ndef f(x):\n    return fluid.layers.tanh(x)\n"
MIGRATED = "import paddle\n\n\ndef f(x):\n    return paddle.tanh(x)\n"
IMPORT, IMPORTED = "import paddle.fluid as fluid", "import paddle"
LAYERS = "from paddle.fluid import layers"


def notebook(*sources, **metadata):
    cells = [{"cell_type": "code", "metadata": {"source": s}, "source": s.splitlines(True)} for s in sources]
    return json.dumps({"cells": [{"cell_type": "markdown"}, *cells], "metadata": metadata}).encode()


def cells_of(path):
    return ["".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"][1:]]


@pytest.mark.parametrize(
    "start",
    [
        "%%capture\n%%writefile net.py\n",
        "%%writefile net.py\n",
        "%%file models/net.py\n",
        "%%python\n",
        "%%script python3\n",
        "%%timeit -n 3\n",
    ],
)
def test_code_under_a_cell_magic_is_migrated(tree, cli, start):
    folder = tree({"n.ipynb": notebook(start + NET, kernelspec={"language": "Python"})})
    assert (cli(".").status, cells_of(folder / "n.ipynb")) == (0, [start + MIGRATED])
    assert cli(".", "--check").status == 0


@pytest.mark.parametrize(
    "cell",
    [
        "%timeit -n 10 -r2 fluid.layers.tanh(x)",
        "y = %time fluid.layers.tanh(x)",
        "%prun -s cumulative fluid.layers.tanh(x)",
        "  if x:\n      !ls\n      y = fluid.layers.tanh(x)",
        "cd work\npip install -q visualdl\ny = fluid.layers.tanh(x)",
        "!echo don't \\\n  stop\ny = fluid.layers.tanh(x)",
    ],
)
def test_code_among_magics_is_migrated(tree, cli, cell):
    folder = tree({"n.ipynb": notebook(IMPORT, cell)})
    assert cli(".").status == 0
    assert cells_of(folder / "n.ipynb")[1] == cell.replace("fluid.layers", "paddle")


def test_a_notebook_sees_the_file_that_it_writes(tree, cli):
    ids = f"%%writefile net.py\n{IMPORT}\ndef ids(x):\n    return fluid.layers.cast(x, 'int64')\n"
    user = "import net\nwith net.fluid.dygraph.guard():\n    print(net.ids(x) / net.ids(y))"
    folder = tree({"n.ipynb": notebook("%%bash\nls", ids, f"%%time\n{user}")})
    assert cli(".").status == 0
    shell, _, used = cells_of(folder / "n.ipynb")
    assert (shell, used[:7], "fluid_compat." in used, " / " in used) == (
        "%%bash\nls",
        "%%time\n",
        True,
        False,
    )


def test_names_from_run_are_followed(tree, cli):
    common = "from paddle.fluid import layers\n"
    folder = tree(
        {"common.py": common, "n.ipynb": notebook("%run common.py", "def f(x):\n    return layers.tanh(x)")}
    )
    assert cli(".").status == 0
    first, second = cells_of(folder / "n.ipynb")
    assert (first.splitlines()[-1], "paddle.tanh(x)" in second) == ("%run common.py", True)


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({"n.ipynb": notebook("x = 1\n!python -c 'import paddle.fluid'")}, "n.ipynb:cell 2:2"),
        ({"n.ipynb": notebook("%%writefile -a net.py\ny = fluid.layers.tanh(x)")}, "n.ipynb:cell 2:1"),
        ({"n.ipynb": notebook("%%writefile net.py -a\ny = fluid.layers.tanh(x)")}, "n.ipynb:cell 2:1"),
        ({"requirement.txt": "paddlepaddle==1.8.5"}, "requirement.txt:1"),
        ({"README": f"Use it like this:\n\n{NET}"}, None),
        ({"n.ipynb": notebook(f"%%writefile a.py\n{IMPORT}\nfluid.layers.nothing()")}, "n.ipynb:cell 2:"),
        ({"check.sh": "# paddle.fluid\npython -c 'import paddle.fluid'\n"}, "check.sh:2"),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npaddlepaddle = "^1.8"\n'}, "pyproject.toml:2"),
        (
            {"pyproject.toml": '[a]\npaddlepaddle-gpu = { version = "1.8.5", optional = true }\n'},
            "pyproject.toml:2",
        ),
        (
            {"pyproject.toml": '[tool.poetry.dependencies.paddlepaddle]\nversion = "~2.3"\n'},
            "pyproject.toml:1",
        ),
        ({"Pipfile": '[packages]\n"paddlepaddle" = "==1.8.5"\n'}, "Pipfile:2"),
        ({"requirements.txt": "numpy\r\npaddlepaddle==1.8.5\r\n".encode("utf-16")}, "requirements.txt:2"),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npaddlepaddle = "^2.4"\n'}, None),
        ({"requirements.txt": b"six\n" + "paddlepaddle==1.8.5".encode("utf-16-le")}, "requirements.txt:2"),
        ({"requirements.txt": "-r deps.txt", "deps.txt": "paddlepaddle[gpu]==1.8.5"}, "deps.txt:1"),
        ({"constraints.txt": "./paddlepaddle_gpu-1.8.5.post107-cp37-cp37m-any.whl"}, "constraints.txt:1"),
        ({"environment-gpu.yml": "dependencies:\n- paddlepaddle=1.8.5"}, "environment-gpu.yml:2"),
        ({"Dockerfile": "FROM paddlepaddle/paddle:1.8.5-gpu"}, "Dockerfile:1"),
        ({"Dockerfile": "FROM paddlepaddle/paddle:2.6.2-gpu"}, None),
        ({"requirements.txt": "paddlepaddle-gpu==0.0.0.post102"}, None),
        ({"install.bat": "pip install paddlepaddle==1.8.5"}, "install.bat:1"),
        ({"n.ipynb": notebook(LAYERS, "%%snakeviz\nlayers.tanh(x)")}, "n.ipynb:cell 3:1"),
        ({"n.ipynb": notebook(LAYERS, "%%timeit y = layers.tanh(x)\ny")}, "n.ipynb:cell 3:1"),
        ({"n.ipynb": notebook(LAYERS, "!cat layers.txt")}, None),
        (
            {"n.ipynb": notebook(f"%%writefile b.py\n{LAYERS}", "%%writefile -a b.py\nlayers.tanh(x)")},
            "n.ipynb:cell 3:1",
        ),
        ({"n.ipynb": notebook("%run all.ipynb", "layers.tanh(x)"), "all.ipynb": notebook(LAYERS)}, "n.ipynb"),
        ({"n.ipynb": notebook(LAYERS, "%run -i part.py"), "part.py": "layers.tanh(x)"}, "part.py"),
        ({"b.py": f"{LAYERS}\nget_ipython().run_cell_magic('time', '', 'layers.tanh(x)')\n"}, "b.py:"),
        ({"a.pyi": f"{IMPORT}\ndef f(x: fluid.Variable): ..."}, "a.pyi:1"),
        ({"a.pyi": '"""No paddle.fluid is left."""'}, None),
        ({"b.py.in": "SIZE = @SIZE@\nfrom paddle import batch, fluid"}, "b.py.in:2"),
        ({"b.py.j2": f"{{% if net %}}\n{NET}"}, "b.py.j2:2"),
        ({"table.py": b"x = 1\n" * 400_000}, None),
        ({"__MACOSX/._a.py": b"\0\5\x16\7\xb0", "._a.py": b"\0\5\x16\7\xb0"}, None),
    ],
)
def test_what_is_not_rewritten_is_named(tree, cli, files, place):
    tree({"a.py": NET, **files})
    run = cli(".")
    assert (run.status, f"  {place}" in run.err) == ((1, True) if place else (0, False))


def test_scripts_are_found_by_their_first_line(tree, cli):
    shebang = "#!/usr/bin/env python3\n"
    folder = tree(
        {"bin/train": shebang + NET, "app.wsgi": NET, "LICENSE": "a ( b", "bin/go": "#!/bin/sh\nfi ("}
    )
    assert cli("--force-exclude", "app.wsgi").status == cli(".").status == 0
    assert ((folder / "bin/train").read_text(), (folder / "app.wsgi").read_text()) == (
        shebang + MIGRATED,
        MIGRATED,
    )


@pytest.mark.parametrize(
    ("name", "start", "path"),
    [
        ("train", "", "."),
        ("train", "\ufeff#!/usr/bin/python\n", "."),
        ("train-1.2", "#!/usr/bin/python\n", "."),
        ("train.run", "#!/usr/bin/python\n", "train.run"),
        ("run.bin", "#!/usr/bin/python\n", "."),
        ("run.job", "", "."),
        ("train.py3", "", "."),
        pytest.param("train", "# Licence\n" * 2000, ".", id="a late import"),
    ],
)
def test_a_script_needs_no_suffix_of_python(tree, cli, name, start, path):
    script = tree({name: start + NET}) / name
    assert (cli(path).status, script.read_text("utf-8")) == (0, start + MIGRATED)


@pytest.mark.parametrize(
    "start", ["import os, paddle.fluid as fluid", "if True:\n    from paddle import fluid"]
)
def test_any_import_of_paddle_shows_a_script(tree, cli, start):
    script = tree({"train": f"{start}\nfluid.layers.tanh(1)\n"}) / "train"
    assert (cli(".").status, "fluid" in script.read_text()) == (0, False)


def test_what_only_quotes_or_copies_a_program_is_left_alone(tree):
    copies = "net.md net.txt run.log a.py.bak a.py.orig a.py~ a.py_old a.py.1 train.bak".split()
    others = {"fix.patch": f"--- a\n+++ b\n {IMPORT}\n", "nohup.3": f"Traceback (last):\n    {IMPORT}\n"}
    others |= {
        "setup.run": "#!/usr/bin/python\n\0(",
        "weights.bin": f"\0\n{NET}",
        "rows": f"1 2\n{NET}" * 40_000,
    }
    folder = tree({"a.py": NET, **dict.fromkeys(copies, f"#!/usr/bin/python\n{NET}"), **others})
    migration = plan(folder)
    assert ([change.path.name for change in migration.changes], migration.exit_code) == (["a.py"], 0)


@pytest.mark.parametrize("name", ["net", "net.bin", "net.py3"])
def test_a_script_does_not_stand_in_for_the_module_of_its_name(tree, name):
    ids = f"{IMPORT}\ndef ids(x):\n    return fluid.layers.cast(x, 'int64')\n"
    half = "from net import ids\ndef half(x):\n    return ids(x) / ids(x)\n"
    plan(folder := tree({"net.py": ids, name: NET, "half.py": half})).apply()
    assert (" / " in (folder / "half.py").read_text(), (folder / name).read_text()) == (False, MIGRATED)


@pytest.mark.parametrize(
    ("name", "content", "started"),
    [
        ("n.ipynb", notebook("!python out/train.py --epochs 1"), "out/train.py"),
        ("n.ipynb", notebook("%run /home/me/out/train.py"), "out/train.py"),
        ("n.ipynb", notebook("%cd out", "!python train.py"), "out/train.py"),
        ("n.ipynb", notebook("%%bash\npython local.py"), "local.py"),
        ("bin/run.sh", "$PYTHON -u \\\n  $ROOT/out/train.py", "out/train.py"),
        ("run.sh", "python -m out.train", "out/train.py"),
        ("run.sh", "sh out/go.sh", "out/train.py"),
        ("run.bat", "python out\\train.py", "out/train.py"),
        ("go.py", "import os\nos.system(f'python local.py {1}')", "local.py"),
        ("go.py", "from subprocess import run\nrun([python, join('out', 'train.py')])", "out/train.py"),
        ("go.py", "import subprocess\nsubprocess.run([python, '-m', 'out.train'])", "out/train.py"),
        ("run.sh", "python train.py --to out  # not local.py\nrm out/train.py", None),
        ("go.py", "'python local.py'\nimport subprocess  # local.py", None),
        ("go.py", "print('see local.py')", None),
    ],
)
def test_what_git_ignores_is_migrated_if_it_is_started(tree, name, content, started):
    ignored = {"out/train.py": NET, "out/other.py": NET, "local.py": NET}
    ignored["out/go.sh"] = "python $(dirname $0)/train.py"
    folder = tree({**ignored, "train.py": "", ".gitignore": "out/\nlocal.py\n", name: content})
    assert [change.path for change in plan(folder).changes] == ([folder / started] if started else [])
    assert plan(folder, exclude=["out", "local.py"]).changes == ()


def test_a_suffix_in_capitals_is_a_suffix(tree):
    folder = tree({"NET.PY": NET, "N.IPYNB": notebook(NET)})
    plan(folder).apply()
    assert [(folder / "NET.PY").read_text(), *cells_of(folder / "N.IPYNB")] == [MIGRATED, MIGRATED]


def test_what_git_ignores_is_migrated_if_it_is_imported_or_tracked(tree):
    names = ["data/reader.py", "data/deeper.py", "out/tracked.py", "out/scratch.py", "data/scratch.py"]
    folder = tree(
        {**dict.fromkeys(names, NET), "train.py": "from data import reader\n", ".gitignore": "data/\nout\n"}
    )
    tree({"data/reader.py": f"from . import deeper\n{NET}"})
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "add", "--force", "out/tracked.py"], check=True)
    assert {change.path for change in plan(folder).changes} == {folder / name for name in names[:3]}


def test_a_linked_folder_is_named_until_it_is_migrated_too(tree, cli):
    folder = tree({"lib/net.py": NET, "data/a.txt": "", "app/train.py": f"from lib import net\n{NET}"})
    for name in ("lib", "data"):
        (folder / "app" / name).symlink_to(f"../{name}")
    run = cli("app")
    assert (run.status, "app/lib: is a link" in run.err, "app/data" in run.err) == (1, True, False)
    assert cli("app", "lib").status == cli("app").status == 0


def test_a_link_that_git_ignores_is_no_way_out_of_the_tree(tree, cli):
    folder = tree({"lib/net.py": NET, "app/train.py": f"from lib import net\n{NET}", "app/.gitignore": "lib"})
    (folder / "app/lib").symlink_to("../lib")
    run = cli("app")
    assert (run.status, "app/lib: is a link" in run.err, (folder / "lib/net.py").read_text()) == (
        1,
        True,
        NET,
    )


@pytest.mark.parametrize("runs", [["."], ["shared", "app", "."], ["app", "shared", "."]])
@pytest.mark.parametrize(
    ("link", "target", "statement"),
    [("lib", "../shared", "from lib import ratio"), ("ratio.py", "../shared/ratio.py", "import ratio")],
)
def test_imports_are_followed_through_links(tree, cli, link, target, statement, runs):
    main = f"""
        {IMPORT}
        import numpy as np
        {statement}
        with fluid.dygraph.guard():
            seven, two = (fluid.dygraph.to_variable(np.array([n], "int64")) for n in (7, 2))
            print(ratio.ratio(seven, two).numpy(), fluid.layers.l2_normalize(two.astype("float32"), 0).shape)
    """
    folder = tree({"app/main.py": main, "shared/ratio.py": "def ratio(a, b):\n    return a / b\n"})
    (folder / "app" / link).symlink_to(target)
    assert [cli(path).status for path in runs][-1] == cli(".", "--check").status == 0
    assert " / " not in (folder / "shared/ratio.py").read_text()
    if runs == ["."]:
        assert subprocess.check_output([new_python(), "-B", "app/main.py"], text=True) == "[3] [1]\n"


def test_a_network_behind_a_link_is_lifted_with_its_script(tree, cli):
    sample = Path(__file__).parents[2] / "samples/classifier"
    places = [("app", "train.py"), ("shared", "network.py")]
    folder = tree({f"{top}/{name}": (sample / name).read_bytes() for top, name in places})
    (folder / "app/network.py").symlink_to("../shared/network.py")
    assert cli(".", "--to", "dygraph").status == 0
    assert "loss" in subprocess.check_output([new_python(), "-B", "app/train.py"], text=True)


@pytest.mark.parametrize("options", [(), ("--out", "copy")])
def test_a_module_behind_a_link_is_named_if_it_has_to_change(tree, cli, options):
    main = f"{IMPORT}\nfrom lib import ratio\nratio.ratio(fluid.layers.cast(x, 'int64'), 2)\n"
    folder = tree({"app/main.py": main, "shared/ratio.py": "def ratio(a, b):\n    return a / b\n"})
    (folder / "app/lib").symlink_to("../shared")
    run = cli("app", *options)
    assert (run.status, "ratio.py: names no fluid" in run.err) == (1, True)


def test_fluid_is_known_without_its_import(tree, cli):
    folder = tree({"part.py": NET.partition("\n")[2]})
    assert (cli(".").status, "paddle.tanh(x)" in (folder / "part.py").read_text()) == (0, True)


def test_a_folder_that_git_ignores_is_found_through_a_variable_for_the_path(tree):
    main = "import sys\nLIB = 'work'\nsys.path.append(LIB)\nimport net\n"
    folder = tree({"main.py": main, "work/net.py": NET, ".gitignore": "work/\n"})
    assert folder / "work/net.py" in [change.path for change in plan(folder).changes]


def test_links_in_a_copy_lead_where_they_should(tree, cli, tmp_path):
    folder = tree({"app/net.py": NET, "data/a.txt": "1"})
    (folder / "app/data").symlink_to("../data")
    (folder / "app/same.py").symlink_to(folder / "app/net.py")
    assert cli("app", "--out", tmp_path / "far/copy").status == 0
    assert [(tmp_path / "far/copy" / name).read_text() for name in ("data/a.txt", "same.py")] == [
        "1",
        MIGRATED,
    ]


@pytest.mark.parametrize("name", [r"a\nprint(1)#", r"a\rb", r"\u540d"])
def test_text_from_a_string_stays_text(tree, cli, name):
    folder = tree({"a.py": f"# coding: ascii\n{IMPORT}\ny = getattr(fluid.layers, '{name}')(x)\n"})
    assert "fault" not in cli(".").err
    text = (folder / "a.py").read_bytes().decode("ascii")
    compile(text, "a.py", "exec")
    assert [line for line in text.splitlines() if line.startswith(("print", "b"))] == []


@pytest.mark.parametrize(
    "wrong_call",
    [
        lambda: plan(["."]),
        lambda: plan(),
        lambda: plan(".", passes=[lambda path, text: None]),
        lambda: plan(".", passes=print),
        lambda: plan(".", rules=["layers.fc"]),
        lambda: plan(".", helpers="compat.py"),
        lambda: plan(".", helpers="a"),
        lambda: plan(".", helpers="tools"),
        lambda: plan(".", helpers="utils"),
        lambda: plan(".", helpers="types"),
        lambda: plan(""),
        lambda: paddle_migrate.undo("\ud800"),
        lambda: plan(".", helpers="no_package.compat"),
        lambda: plan(".").only(["typo.py"]),
        lambda: plan(".").only("a.py"),
        lambda: plan(".").copy_path("../b.py", "copy"),
        lambda: plan(".").write_copy(None),
        lambda: plan(".").write_copy("a\0"),
        lambda: plan(".").write_copy("a" * 5000),
        lambda: plan(package="a", python=3),
        lambda: paddle_migrate.undo("a\0"),
        lambda: paddle_migrate.verify(3),
        lambda: migrate_source(b""),
        lambda: paddle_migrate.undo(["."]),
    ],
)
def test_a_wrong_library_call_raises_migrate_error(tree, wrong_call):
    tree({"a.py": NET, "tools/utils.py": ""})
    with pytest.raises(MigrateError):
        wrong_call()


def test_the_library_takes_folders_and_relative_paths(tree):
    folder = tree({"models/a.py": NET, "b.py": NET})
    assert [change.path for change in plan(".").only(["models"]).changes] == [folder / "models/a.py"]
    assert plan(".").copy_path("models/a.py", "copy").as_posix() == "copy/models/a.py"


OLD_SCRIPT = '"""Trains."""\nimport os\nimport paddle.fluid as fluid\nfluid.layers.tanh(x)\n'


@pytest.mark.parametrize("name", ["out/run_2.py", "out/deep/run", "run.txt", "run.py.bak", "run.json"])
def test_fluid_code_that_is_passed_over_is_named_and_can_be_migrated_by_name(tree, cli, name):
    tree({".gitignore": "out/\n", "main.py": OLD_SCRIPT + "A = 1\n", name: OLD_SCRIPT})
    run = cli(".")
    assert (run.status, f"{name}: " in run.err, Path(name).read_text()) == (0, True, OLD_SCRIPT)
    assert (cli(".", name).status, "fluid" in Path(name).read_text()) == (0, False)
    assert "still imports fluid" not in cli(".").err


def test_copies_environments_logs_and_documents_are_not_named(tree, cli):
    other = OLD_SCRIPT + "A = 1\n"
    tree({".gitignore": "build\nenv\nout\n", "main.py": OLD_SCRIPT, "build/lib/main.py": OLD_SCRIPT})
    tree(
        {
            "env/pyvenv.cfg": "",
            "env/bin/tool.py": other,
            "out/own.py": other,
            "out/new.py": "# paddle.fluid\n",
        }
    )
    tree(
        {
            "train.log": f"Traceback (most recent call last):\n{other}",
            "README.md": f"# Use\n```\n{other}```\n",
        }
    )
    for _ in range(2):
        assert "0 notes, 0 TODOs" in cli(".", "--exclude", "own.py").err


@pytest.mark.parametrize(
    ("rest", "message"), [("x = (\n", "syntax error"), ("#" * 2_000_000, "too large")], ids=[1, 2]
)
@pytest.mark.parametrize("name", ["run", "run.bin"])
def test_a_script_of_an_odd_name_that_cannot_be_taken_is_reported(tree, cli, name, rest, message):
    tree({"main.py": OLD_SCRIPT, name: OLD_SCRIPT + rest})
    run = cli(".")
    assert (run.status, message in run.err) == (1, True)


def test_a_cell_with_windows_line_ends_gains_no_stray_carriage_return(tree, cli):
    cells = "import paddle.fluid as fluid\r\nimport sys", "fluid.layers.relu(fluid.data('x', [2]))"
    path = tree({"net.ipynb": notebook(*cells)}) / "net.ipynb"
    assert cli(".").status == 0
    assert cells_of(path)[0].endswith("\r\npaddle.enable_static()")


LONG_OPENING = "A = 1\n" * 4000
STARTS = [
    "try:\n    import paddle.fluid as fluid\nexcept ImportError:\n    fluid = None\n",
    f"{LONG_OPENING}import paddle.fluid as fluid\n",
    '"""Use:\nimport paddle.fluid\n"""\nimport paddle.fluid as fluid\n',
]


@pytest.mark.parametrize("start", STARTS, ids=["try", "late", "quoted"])
def test_fluid_is_found_wherever_a_script_or_its_copy_imports_it(tree, cli, start):
    tree({"main.py": OLD_SCRIPT, "run": f"{start}x = (\n", "run.py.bak": start})
    run = cli(".")
    assert (run.status, "syntax error" in run.err, "run.py.bak: " in run.err) == (1, True, True)


def test_a_copy_is_named_also_in_a_folder_of_data(tree, cli):
    tree({"main.py": OLD_SCRIPT, "data/run.py.bak": STARTS[0], **{f"data/{n}.txt": "" for n in range(2000)}})
    assert "run.py.bak: " in cli(".").err


def test_a_docstring_that_is_never_closed_is_a_syntax_error(tree, cli):
    tree({"main.py": OLD_SCRIPT, "run.py": OLD_SCRIPT.replace('."""', ".")})
    run = cli(".")
    assert (run.status, "run.py:1: has a syntax error" in run.err) == (1, True)
