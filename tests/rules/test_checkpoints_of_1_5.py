"""The dygraph checkpoints of 1.5, a file for each parameter. 1.8.5 writes and reads the same files."""

import subprocess

import paddle_migrate
from paddle_migrate.verify.runtimes.build import new_python, old_python

ON_1_8_5 = """
import os, sys
import paddle.fluid as fluid
start = fluid.initializer.Constant(2.0)
fluid.layers.create_parameter([3, 1], "float32", "fc/FC_0.w_0", default_initializer=start)
executor = fluid.Executor(fluid.CPUPlace())
executor.run(fluid.default_startup_program())
if os.path.exists("again"):
    fluid.io.load_params(executor, "again")
    print(*fluid.global_scope().find_var("fc/FC_0.w_0").get_tensor().__array__().ravel())
else:
    fluid.io.save_params(executor, "first")
"""
FOR_1_5 = """
import numpy as np
import paddle.fluid as fluid
with fluid.dygraph.guard():
    model = fluid.dygraph.FC("fc", 1, bias_attr=False)
    weights, _ = fluid.dygraph.load_persistables("first")
    model.load_dict(weights)
    loss = model(fluid.dygraph.to_variable(np.ones([1, 3], "float32")))
    loss.backward()
    fluid.optimizer.SGD(0.5).minimize(loss)
    fluid.framework._dygraph_tracer()._clear_ops()
    fluid.dygraph.save_persistables(model.state_dict(), "again")
"""


def test_a_folder_is_loaded_trained_and_saved_in_the_same_form(tree):
    tree({"old.py": ON_1_8_5, "project/main.py": FOR_1_5})
    plan = paddle_migrate.plan("project")
    plan.apply()
    assert plan.exit_code == 0
    for python, script in (
        (old_python(), "old.py"),
        (new_python(), "project/main.py"),
        (old_python(), "old.py"),
    ):
        done = subprocess.run([python, script], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert done.stdout.split() == ["1.5"] * 3
