"""One helper module, found however the code starts, and kept current."""

import ast
import json
import subprocess
from pathlib import Path

import pytest

from paddle_migrate import plan
from paddle_migrate.transforms import runtime_helpers
from paddle_migrate.transforms.compat.helper_module import HelperModule, module_text
from paddle_migrate.transforms.compat.helpers import Helper, global_names
from paddle_migrate.verify.runtimes.build import new_python

RELEASED = json.loads((Path(__file__).parents[1] / "project/migrated_by_0_1_1.json").read_text())["after"]
NET = "import paddle.fluid as fluid\ndef f(x):\n    return fluid.layers.l2_normalize(x, 0)\n"
OTHER = NET.replace("l2_normalize(x, 0)", "cos_sim(x, x)")
MAIN = "if __name__ == '__main__':\n    pass\n"
# Each has its files, the helper module that it should get, and its starts: `folder: arguments of python`.
LAYOUTS = {
    "folders": (
        {
            "train.py": f"{NET}from models import net\nimport data.reader\n",
            "models/net.py": OTHER + MAIN,
            "models/unused.py": NET,
            "data/__init__.py": "",
            "data/reader.py": NET,
            "tools/export.py": f"{OTHER}import sys\nsys.path.append('..')\nfrom models import net\n",
        },
        "fluid_compat.py",
        [
            ": train.py",
            ": -m train",
            ": models/net.py",
            ": -m models.net",
            ": -m models.unused",
            "tools: export.py",
        ],
    ),
    "by name": (
        {"train.py": "import importlib\nimportlib.import_module('models.' + 'net')\n", "models/net.py": NET},
        "fluid_compat.py",
        [": train.py"],
    ),
    "library": (
        {
            "setup.py": "",
            "pack/__init__.py": "from .a import net\n",
            "pack/a/__init__.py": "",
            "pack/a/net.py": NET + MAIN,
            "pack/b/net.py": OTHER,
            "demo.py": f"import pack\n{OTHER}",
        },
        "pack/fluid_compat.py",
        [": demo.py", ": -m pack.b.net", ": -m pack.a.net", ": pack/a/net.py"],
    ),
    "shared": (
        {
            "task/train.py": f"{NET}import reader, sys\nsys.path.append('../shared')\n"
            "from models.tags import net\n",
            "task/eval.py": f"{NET}import reader, sys\nsys.path.append('../shared/models')\nimport check\n",
            "task/reader.py": OTHER,
            "shared/models/__init__.py": "",
            "shared/models/check.py": OTHER,
            "shared/models/tags/__init__.py": "",
            "shared/models/tags/net.py": NET,
        },
        "shared/models/fluid_compat.py",
        ["task: train.py", "task: eval.py"],
    ),
}
START = """
import os, runpy, sys, paddle
sys.path.remove("")
for start in sys.argv[1:]:
    if not os.fork():
        folder, _, target = start.partition(": ")
        os.chdir(folder)
        is_module = target.startswith("-m ")
        sys.path.insert(0, os.path.abspath("" if is_module else os.path.dirname(target)))
        (runpy.run_module if is_module else runpy.run_path)(target.split()[-1], run_name="__main__")
        for module in list(sys.modules.values()):
            if os.getcwd().split("/project/")[0] in str(vars(module).get("__file__")):
                used = vars(module).get("fluid_compat", vars(module).get("compat"))
                assert used is None or used.l2_normalize
        print(start, flush=True)
        os._exit(0)
    os.wait()
"""


def test_one_helper_module_is_found_however_the_code_starts(tree):
    starts = []
    for chosen in (None, "compat"):
        for name, (files, home, own_starts) in LAYOUTS.items():
            top = f"{name} {chosen}"
            folder = tree({f"{top}/{path}": text for path, text in files.items()}) / top
            plan(folder, helpers=chosen).apply()
            assert [*folder.rglob("*compat.py")] == [folder / ("compat.py" if chosen else home)]
            assert plan(folder).changes == ()
            starts += [f"{top}/{start}" for start in own_starts]
    done = subprocess.run([new_python(), "-B", "-c", START, *starts], capture_output=True, text=True)
    assert done.stdout.splitlines() == starts, done.stderr


def test_the_setting_names_a_module_of_a_package(tree):
    settings = "[tool.paddle-migrate]\nhelpers = 'pack.old'\n"
    folder = tree({"pyproject.toml": settings, "src/pack/__init__.py": "", "src/pack/a/net.py": NET})
    plan("src/pack/a/net.py").apply()
    assert "from .. import old\n" in (folder / "src/pack/a/net.py").read_text()
    assert "def l2_normalize(" in (folder / "src/pack/old.py").read_text()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_check_sees_a_missing_module_and_a_run_writes_it_again(tree, cli, snapshot, layout):
    files, home, _ = LAYOUTS[layout]
    folder = tree(files)
    cli(".")
    whole = snapshot(folder)
    (folder / home).unlink()
    run = cli(".", "--check")
    assert (run.status, f"Missing: {home}" in run.err) == (1, True)
    assert (cli(".").status, snapshot(folder)) == (0, whole)


def test_a_module_of_0_1_1_is_corrected_apart_from_its_edited_helpers(tree, cli):
    folder = tree({name: text.encode() for name, text in RELEASED.items() if ".paddle-migrate" not in name})
    edited = folder / "models/fluid_compat.py"
    mine = edited.read_text().replace("1e-12", "1e-6")
    edited.write_text(mine)
    assert "Out of date: fluid_compat.py" in cli(".", "--check").err
    assert "0 of 2 files changed, 2 helper modules updated" in cli(".").err
    assert runtime_helpers()["cos_sim"].written in (folder / "fluid_compat.py").read_text()
    assert edited.read_text().endswith(mine.split('"""\n', 1)[1])
    assert "0 of 2 files would change, 0 references rewritten, 0 notes, 2 TODOs" in cli(".", "--check").err


def helpers(**bodies):
    return {name: Helper(name, f"def {name}{body}\n") for name, body in bodies.items()}


def test_only_unedited_helpers_are_replaced_and_the_owners_lines_stay():
    old = helpers(a="(x):\n    return _gone(x)", b="(x):\n    return 2", _gone="(x):\n    return 1")
    new = helpers(a="(x, y=0):\n    return _new(math.pi)", b="(x):\n    return 4", _new="(x):\n    return 3")
    text = module_text(old.values(), old, None).replace("return 2", "return 22") + "\n# Mine\nMINE = a(0)\n"
    updated = module_text([], new, text.replace("\n", "\r\n"))
    exec(updated, names := {})
    assert (names["MINE"], names["b"](0), "_gone" in names, "# Mine\r\n" in updated) == (3, 22, False, True)
    assert module_text([], new, updated) == updated


def test_a_helper_that_is_now_called_in_another_way_stays_with_what_needs_it():
    old = helpers(a="(x):\n    return 1", b="(x):\n    return a(x)")
    new = helpers(a="(x, y):\n    return 2", b="(x):\n    return a(x, x)", c="(x):\n    return a(x, x)")
    text = module_text(old.values(), old, None)
    module = HelperModule(text, new)
    assert (module.text([]), module.conflicts(["c"])) == (text, ["a"])


def test_every_helper_is_written_without_annotations_and_with_all_that_it_needs():
    text = module_text(runtime_helpers().values(), runtime_helpers(), None)
    tree = ast.parse(text, feature_version=(3, 8))
    assert not any(isinstance(node, ast.arg) and node.annotation for node in ast.walk(tree))
    imported = {(a.asname or a.name).partition(".")[0] for s in tree.body for a in getattr(s, "names", ())}
    assert global_names(text) - {*runtime_helpers(), *imported, *__builtins__, "__file__"} == set()


def test_what_the_helpers_import_is_not_replaced_by_an_adapter_of_that_name(tree):
    layer = "import paddle.fluid as fluid\nnorm = fluid.dygraph.BatchNorm('scope', 3)\n"
    folder = tree({"net.py": f"{layer}fc = fluid.dygraph.FC('scope', 3)\n"})
    plan(folder).apply()
    assert plan(folder).changes == ()

    tree({"starts.py": "import net, paddle.fluid as fluid\nKINDS = [fluid.initializer.Constant]\n"})
    plan(folder).apply()
    helpers = (folder / "fluid_compat.py").read_text()
    assert "import Constant" in helpers and "def Constant(" not in helpers


def test_a_long_module_has_each_topic_once_under_a_heading_however_it_grew():
    available = runtime_helpers()
    first, then = [available["CompiledProgram"]], [available["basic_lstm"], available["cos_sim"]]
    text = module_text(then, available, module_text(first, available, None))
    headings = [line for line in text.splitlines() if line.startswith("# ---- ")]
    assert (text, len(headings)) == (module_text([*then, *first], available, None), len({*headings}))
    assert "# ---- Steps that 1.x spread over several devices." in headings
    assert "# ----" not in module_text([available["cos_sim"]], available, None)
