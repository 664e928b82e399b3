"""A second run changes nothing and finds the same work, also in a clone that lacks the originals."""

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
