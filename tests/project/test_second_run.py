"""A second run changes nothing and finds the same work, also in a clone that lacks the originals."""

import re
import shutil

import pytest

from paddle_migrate import plan

FLUID = "import paddle.fluid as fluid\n"
PROJECTS = {
    "a TODO whose name 2.4 had too": {
        "net.py": f"{FLUID}def f(x):\n    fluid.DistributeTranspiler()\n"
        "    return fluid.layers.cos_sim(x, x)\n",
    },
    "a TODO for a method of a class that 2.6 has elsewhere": {
        "net.py": f"{FLUID}from paddle.fluid.incubate.fleet.parameter_server.distribute_transpiler"
        ".distributed_strategy import StrategyFactory\n"
        "StrategyFactory.create_sync_strategy(), fluid.layers.cos_sim(x, x)\n",
    },
    "programs that share only the helper module": {
        "infer.py": f"{FLUID}fluid.Executor(fluid.CPUPlace())\n"
        "fluid.io.load_inference_model(a, b)\nimport tools\n",
        "train.py": f"{FLUID}fluid.CompiledProgram(fluid.default_main_program()).with_data_parallel()\n",
    },
    "a line that adds the helper module's folder to the path": {
        "main.py": f"{FLUID}from lib import net\n",
        "lib/net.py": f"{FLUID}import tensorflow\nfluid.DistributeTranspiler()\n"
        "fluid.layers.cos_sim(x, x)\nif __name__ == '__main__':\n    pass\n",
        "other/tensorflow/__init__.py": "import torch\nfor step in xrange(3):\n    pass\n",
    },
    "a module that only 2.x code loaded": {
        "main.py": f"{FLUID}import paddle, sizes\npaddle.to_tensor(fluid.layers.cos_sim(x, x))\n"
        "paddle.base.core\n",
        "sizes.py": "import numpy as np\ndef rows(lines):\n    return np.array([s.split() for s in lines])\n",
    },
    "a script that gains its first import of Paddle": {
        "net.py": f"{FLUID}def run():\n    fluid.DistributeTranspiler()\n"
        "    fluid.Executor(fluid.CPUPlace()).run()\n",
        "eager.py": f"{FLUID}import net\nwith fluid.dygraph.guard():\n    pass\n",
        "main.py": "import gym\nimport numpy as np\nimport net\nnet.run()\nnp.array([[1], [1, 2]])\n",
    },
    "a package that holds one of its own name": {
        "fl/__init__.py": "",
        "fl/io.py": f"{FLUID}def score(x):\n    return fluid.layers.l2_normalize(x, 0)\n",
        "fl/fl/__init__.py": f"{FLUID}def score(x):\n    return fluid.layers.cos_sim(x, x)\n",
        "fl/examples/main.py": f"{FLUID}from fl.io import score\nfluid.layers.cos_sim(x, x)\n",
        "setup.py": "",
    },
    "a TODO beside a script that runs another module's graph": {
        "net.py": f"{FLUID}def build(x):\n    fluid.contrib.slim.Compressor()\n"
        "    return fluid.Executor(fluid.CPUPlace()), fluid.layers.cos_sim(x, x)\n",
        "main.py": "import net\ndef predict(model):\n    return model.exe.run(model.program, fetch_list=[])\n"
        "if __name__ == '__main__':\n    predict(net.build(1))\n",
    },
    "a TODO for a base class that 2.4 had elsewhere": {
        "net.py": f"{FLUID}class Sampler(fluid.io.BatchSampler):\n    pass\nfluid.layers.cos_sim(x, x)\n",
    },
    "a TODO that only code for 2.4 gets": {
        "net.py": f"{FLUID}import paddle\ndef f(x):\n"
        "    return paddle.to_tensor(fluid.layers.generate_proposals(x, x, x, x, x))\n",
    },
    "an item of a zip that Python 2 code goes through": {
        "main.py": f"{FLUID}print fluid.CPUPlace()\nprint sum(zip(*rows)[1])\n",
    },
    "a TODO for a layer from before 1.7": {
        "net.py": f"{FLUID}class Net(fluid.dygraph.Layer):\n    def __init__(self):\n"
        "        self.conv = fluid.dygraph.Conv2D(self.full_name(), 8, 3, num_channels=1)\n",
    },
    "the interface before fluid": {
        "main.py": "import paddle.v2 as paddle\nfrom paddle.v2.attr import ParamAttr\n"
        "ParamAttr(), paddle.dataset.mnist.train()\n",
    },
    "a sibling that a script and a package both import": {
        "main.py": "from nets import cnn\n",
        "nets/__init__.py": "",
        "nets/basic.py": f"{FLUID}def f(x):\n    return fluid.layers.relu(x)\n",
        "nets/cnn.py": "from basic import f\nif __name__ == '__main__':\n    f(1)\n",
    },
    "modules that are imported under a condition": {
        "net.py": "import paddle\nif old():\n    import paddle.fluid.dygraph.nn as nn\n"
        "    from paddle.fluid.dygraph import Linear\nelse:\n    from paddle.nn import Linear\n"
        "    import paddle.nn as nn\nnn.Conv2D(1, 1, 1), Linear(1, 1)\n",
        "tools.py": "if old():\n    from paddle.fluid import DistributeTranspiler as Plan, layers\nelse:\n"
        "    from mine import Plan, layers\nPlan(), layers.relu(x)\n",
    },
    "values that pass through a helper": {
        "main.py": f"""
            {FLUID.strip()}
            import numpy as np
            x = fluid.data("x", [None, 1], lod_level=1)
            exe = fluid.Executor(fluid.CPUPlace())
            def parse(words):
                return np.array(words)
            words, tags = exe.run(fetch_list=[x, fluid.layers.sequence_pool(x, "sum")], return_numpy=False)
            parse(words)
        """,
    },
}


@pytest.mark.parametrize("name", PROJECTS)
def test_a_second_run_changes_nothing(tree, name):
    folder = tree(PROJECTS[name])
    (first := plan(folder)).apply()
    with_store = plan(folder)
    shutil.rmtree(folder / ".paddle-migrate")
    for second in (with_store, plan(folder), plan(folder, select=["methods"])):
        assert (second.changes, second.exit_code) == ((), first.exit_code)


@pytest.mark.parametrize("more", ["", "fluid.layers.cos_sim(x, x)\n"])
@pytest.mark.parametrize("release", ["1.8", "2.3"])
@pytest.mark.parametrize("is_clone", [False, True])
def test_a_call_that_is_corrected_is_migrated_for_the_release_of_its_original(tree, more, release, is_clone):
    text = f"{FLUID}def f(x):\n    return fluid.layers.relu(x), fluid.optimizer.Adam(0.1, wrong=1)\n"
    net = tree({"net.py": text.replace(", wrong=1", "") + more}) / "net.py"
    expected = next(c.after for c in plan(net, from_=release).changes if c.path == net).decode()
    net.write_text(text + more)
    plan(net, from_=release).apply()
    net.write_text(re.sub(r", wrong=1|.*TODO.*\n", "", net.read_text()))
    if is_clone:
        shutil.rmtree(".paddle-migrate")
    if must_ask := is_clone and more:
        asking = plan(net)
        assert (asking.exit_code, "`--from" in asking.findings[0].message) == (1, True)
        asking.apply()
        assert ("fluid.optimizer.Adam(0.1)" in net.read_text(), plan(net).exit_code) == (True, 1)
    plan(net, from_=release if must_ask else None).apply()
    assert "# paddle-migrate" not in net.read_text()
    assert re.findall("return.*", net.read_text()) == re.findall("return.*", expected)


@pytest.mark.parametrize("how", ["in place", "in a clone", "in a clone that excludes it for good"])
@pytest.mark.parametrize("more", ["", "def digest(text):\n    return hashlib.md5(text)\n"])
def test_a_finished_file_is_not_taken_for_python_2_again_beside_such_code(tree, how, more):
    net = f"{FLUID}import hashlib, old\nfor line in open('words', 'r'):\n    fluid.layers.relu(line)\n{more}"
    tree({"net.py": net, "old.py": "print 'old'\n"})
    if "for good" in how:
        tree({"pyproject.toml": "[tool.paddle-migrate]\nexclude = ['old.py']\n"})
    plan("net.py").apply()
    if "clone" in how:
        shutil.rmtree(".paddle-migrate")
    assert plan("net.py").diff() == ""


@pytest.mark.parametrize("is_clone", [False, True])
def test_a_finished_file_does_not_miss_what_the_code_that_waits_does(tree, is_clone):
    net = f"{FLUID}import logging, setup\nlog.addHandler(h)\nfluid.DistributeTranspiler()\n"
    tree({"net.py": net, "setup.py": f"{FLUID}import logging\nlogging.basicConfig()\n"})
    plan("net.py").apply()
    if is_clone:
        shutil.rmtree(".paddle-migrate")
    assert plan("net.py").diff() == ""
