"""Where the helper module and `enable_static()` go, shown by running the result on 2.6.2."""

import subprocess

from paddle_migrate import plan
from paddle_migrate.transforms import built_in_rules
from paddle_migrate.transforms.engine import partition
from paddle_migrate.transforms.engine.adapters import Adapters
from paddle_migrate.transforms.rules.other_releases import ONLY_FOR_GPUS
from paddle_migrate.verify.runtimes.build import new_python

RULES = built_in_rules()
LAYER = """
    import paddle.fluid as fluid
    def unit(x):
        return fluid.layers.l2_normalize(x, 0)
"""
GRAPH = "import paddle.fluid as fluid\nx = fluid.data('x', [2])\n"
RUN = """
import runpy, sys, paddle
for script in sys.argv[1:]:
    paddle.disable_static()
    before, path = set(sys.modules), list(sys.path)
    sys.path.insert(0, script.rpartition("/")[0] or ".")
    runpy.run_path(script, run_name="__main__")
    sys.path[:] = path
    for name in set(sys.modules) - before:
        if not name.startswith("paddle"):
            del sys.modules[name]
"""


def test_every_script_finds_its_helpers_and_its_mode(tree):
    folder = tree({
        "flat/net.py": LAYER,
        "flat/train.py": f"{GRAPH}import net\nprint(net.unit(x).shape)\n",
        "pack/nets/__init__.py": "",
        "pack/nets/deep/__init__.py": "",
        "pack/nets/deep/net.py": LAYER,
        "pack/train.py": f"{GRAPH}from nets.deep.net import unit\nprint(unit(x).shape)\n",
        "bare/nets/net.py": LAYER,
        "bare/train.py": f"{GRAPH}from nets import net\nprint(net.unit(x).shape)\n",
        "path/common/shared.py": LAYER,
        "path/run/train.py": f"import sys\nsys.path.append('path/common')\n{GRAPH}import shared\n"
        "print(shared.unit(fluid.layers.flatten(x, 0)).shape[1:])\n",
        "early/graph.py": GRAPH,
        "early/train.py": "from graph import x\nprint(x.shape)\n",
    })  # fmt: skip
    migration = plan(folder)
    migration.apply()
    scripts = ["flat/train.py", "pack/train.py", "bare/train.py", "path/run/train.py", "early/train.py"]
    done = subprocess.run([new_python(), "-B", "-c", RUN, *scripts], capture_output=True, text=True)
    assert done.stdout.split() == ["(2,)"] * 5, done.stderr
    assert migration.exit_code == 0
    assert "enable_static" not in (folder / "flat/net.py").read_text()


def test_a_users_own_fluid_compat_is_not_touched(tree):
    folder = tree({"net.py": LAYER, "fluid_compat.py": "mine = 1\n"})
    plan(folder).apply()
    assert (folder / "fluid_compat.py").read_text() == "mine = 1\n"
    assert "fluid_compat_.l2_normalize(" in (folder / "net.py").read_text()
    assert "def l2_normalize(" in (folder / "fluid_compat_.py").read_text()


def test_edits_to_our_helpers_stay_when_more_are_added(tree):
    folder = tree({"net.py": LAYER})
    plan(folder).apply()
    helpers = folder / "fluid_compat.py"
    edited = helpers.read_text().replace("1e-12", "1e-6") + "\n\nMINE = 1\n"
    helpers.write_text(edited)
    tree({"more.py": LAYER.replace("l2_normalize(x, 0)", "cos_sim(x, x)")})
    plan(folder).apply()
    assert all(text in helpers.read_text() for text in ("1e-6", "MINE = 1"))
    assert "def cos_sim(" in helpers.read_text()


def test_parts_and_workers_give_the_result_of_one_run(tree, monkeypatch):
    files = {"pack/__init__.py": "", "old.py": "import numpy as np\nnp.int\n"}
    for index, name in enumerate(["l2_normalize", "cos_sim", "smooth_l1", "l2_normalize"]):
        files[f"net{index}.py"] = files[f"pack/net{index}.py"] = LAYER.replace("l2_normalize", name)
        files[f"train{index}.py"] = f"{GRAPH}from net{index} import (  # a comment)\n    unit)\nunit(x)\n"
    folder = tree(files)
    whole = plan(folder)
    monkeypatch.setattr(partition, "_PART_SIZE", 10)
    serial, parallel = plan(folder, jobs=1), plan(folder, jobs=2)
    assert serial == parallel

    def lines(migration):  # A helper module may list its helpers in another order.
        return {change.path: sorted(filter(None, change.after.splitlines())) for change in migration.changes}

    assert (lines(serial), serial.findings) == (lines(whole), whole.findings)


def printed_on_2(folder, script):
    migration = plan(folder)
    migration.apply()
    done = subprocess.run([new_python(), "-B", script], capture_output=True, text=True)
    assert (migration.exit_code, done.returncode) == (0, 0), done.stderr
    return done.stdout.split()


def test_every_name_that_is_imported_by_itself_can_be_imported_afterwards(tree):
    adapters = Adapters(RULES)
    apis = [api for api, rule in RULES.for_2_4.items() if not rule.eager_todo and adapters.value_of(rule)]
    apis = [api for api in apis if not api.endswith(ONLY_FOR_GPUS)]
    lines = [
        "from {} import {} as name_{}".format(*api.rpartition(".")[::2], index)
        + f"\nnames.append(name_{index})"
        for index, api in enumerate(apis)
    ]
    folder = tree({"main.py": "\n".join(["names = []", *lines, "print(len(names))\n"])})
    assert printed_on_2(folder, "main.py") == [str(len(apis))]
    assert len(apis) > 500


def test_apis_that_are_imported_by_a_string_are_still_found(tree):
    folder = tree({
        "ops/__init__.py": "NAMES = ['paddle.fluid.layers.tanh', 'paddle.fluid.layers.leaky_relu']\n",
        "main.py": """
            import importlib
            import paddle.fluid as fluid
            from ops import NAMES
            x = fluid.layers.fill_constant([1], "float32", -1)
            for home, _, name in (dotted.rpartition(".") for dotted in NAMES):
                y = getattr(importlib.import_module(home), name)(x)
                print("%.3f" % fluid.Executor(fluid.CPUPlace()).run(fetch_list=[y])[0].item())
        """,
    })  # fmt: skip
    assert printed_on_2(folder, "main.py") == ["-0.762", "-0.020"]


def test_one_2x_name_in_a_library_of_static_layers_makes_no_script_eager(tree):
    folder = tree({
        "layers.py": """
            import paddle
            import paddle.fluid as fluid
            def head(x):
                return fluid.layers.fc(x, 2)
            def newer_head(x):
                return paddle.arange(3)
        """,
        "main.py": """
            import layers
            if __name__ == "__main__":
                import paddle.fluid as fluid
                print(len(eval("layers.head")(fluid.layers.ones([3, 4], "float32")).block.ops) > 0)
        """,
    })  # fmt: skip
    assert printed_on_2(folder, "main.py") == ["True"]


def test_a_module_of_a_package_that_nothing_imports_can_be_loaded_from_its_folder(tree):
    folder = tree({
        "plugins/__init__.py": "",
        "plugins/net.py": LAYER,
        "steps.py": "import paddle.fluid as fluid\ndef make():\n    return fluid.optimizer.Adam()\n",
        "main.py": f"{GRAPH}import sys, steps\ndef load(folder, name):\n    sys.path.append(folder)\n"
        "    return __import__(name)\nprint(len(load('plugins', 'net').unit(x).shape))\n",
    })  # fmt: skip
    assert printed_on_2(folder, "main.py") == ["1"]


def test_the_path_to_the_helpers_is_set_with_what_is_imported_by_then(tree):
    body = (
        "import logging\nlogging.getLogger().setLevel(10)\ndef load():\n    import paddle\n"
        "if __name__ == '__main__':\n    print(os.sep)\n"
    )
    folder = tree({
        "train.py": f"{GRAPH}import tools.late, tools.early\nfluid.optimizer.Adam()\n",
        "tools/late.py": f"import math\nHALF = math.pi / 2\nimport os\n{body}",
        "tools/early.py": f"import sys\nimport os.path\n{body}",
    })  # fmt: skip
    assert printed_on_2(folder, "tools/late.py") == ["/"]
    early = (folder / "tools/early.py").read_text()
    assert "sys.path.append" in early
    assert (early.count("import os"), early.count("import sys")) == (1, 1)


def test_models_that_a_trainer_loads_by_their_folder_share_its_helpers_and_release(tree, monkeypatch):
    monkeypatch.setattr(partition, "_PART_SIZE", 10)
    folder = tree({
        "__init__.py": "",
        "tools/train.py": "import sys, paddle\nfrom paddle import fluid\n"
        "def load(folder):\n    sys.path.append(folder)\n    from model import run\n    return run\n"
        "x = paddle.arange(1, 3)\nprint(load('models/second')(fluid.layers.elementwise_floordiv(x, x)))\n",
        "models/first/model.py": "import paddle\ndef run(x):\n    return paddle.abs(x)\n",
        "models/__init__.py": "",
        "models/second/__init__.py": "",
        "models/second/model.py": "import paddle\ndef run(x, name='reader'):\n"
        "    return int(paddle.to_tensor([-3]) // 2), __import__(name).text(b'a')\n",
        "models/second/reader.py": "import paddle.fluid as fluid\ndef text(x):\n"
        "    return len(x) or fluid.layers.l2_normalize(x, 0)\n",
    })  # fmt: skip
    assert printed_on_2(folder, "tools/train.py") == ["(-1,", "1)"]
    assert [*folder.glob("[!.]*/**/fluid_compat.py")] == []
