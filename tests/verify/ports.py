"""Ports to verify: copies of the pairs kept here and in the mutation benchmark, edited as a test needs."""

import shutil
import subprocess
import sys
from pathlib import Path

from paddle_migrate import verify

HERE = Path(__file__).parent
PROGRAMS = HERE / "programs"
MUTATION = HERE.parents[1] / "benchmarks" / "mutation"
COMMAND = [sys.executable, "-m", "paddle_migrate"]

OLD = """
import datetime, os, pickle, sys, time
import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
fluid.enable_dygraph()
tensor, net = fluid.dygraph.to_variable, fluid.dygraph.Linear(3, 4)
optimizer = fluid.optimizer.SGD(0.1, parameter_list=net.parameters())
"""
NEW = """
import datetime, os, pickle, sys, time
import numpy as np
import paddle
import paddle.nn.functional as layers

tensor, net = paddle.to_tensor, paddle.nn.Linear(3, 4)
optimizer = paddle.optimizer.SGD(0.1, parameters=net.parameters())
"""
TRAIN = """
def train(x, loss_of=lambda y: (y * y)[0][0]):
    loss = loss_of(net(tensor(x.astype("float32"))))
    loss.backward()
    optimizer.minimize(loss)
    net.clear_gradients()
    return float(loss.numpy().sum())
"""
STEP = "train(np.ones((2, 3)))"


def run_command(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)


class Port:
    def __init__(self, name, folder):
        (source,) = [path for path in (HERE / "pairs" / name, MUTATION / "pairs" / name) if path.is_dir()]
        self.folder = Path(shutil.copytree(source, folder / name))
        self.old, self.new = self.folder / "old/main.py", self.folder / "new/main.py"

    def edit(self, before, after, sides=("new",)):
        for script in (getattr(self, side) for side in sides):
            source = script.read_text()
            assert source.count(before) == 1, f"{before!r} in {script}"
            script.write_text(source.replace(before, after))
        return self

    def edit_both(self, before, after):
        return self.edit(before, after, ("old", "new"))

    def verify(self, **options):
        return verify(self.old, self.new, **{"device": "cpu", **options})
