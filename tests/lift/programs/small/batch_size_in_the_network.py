"""The network fits only a batch of five, reads a file, and keeps a result in the scope."""

import tempfile

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def network(x):
    with open("scales.txt") as file:
        scales = file.read().split()
    h = layers.fc(x, 4, param_attr=fixed("a", 4, 4)) * float(scales[1])
    return layers.fc(h + layers.fill_constant([5, 4], "float32", 1.0), 1, param_attr=fixed("b", 4, 1))


with open("scales.txt", "w") as written:
    written.write("2 3")
x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
out = network(x)
out.persistable = True
loss = layers.mean(layers.square_error_cost(out, y))
fluid.optimizer.SGD(0.1).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
    show("kept", np.array(fluid.global_scope().find_var(out.name).get_tensor()))
with tempfile.TemporaryDirectory() as folder:
    fluid.io.save_vars(exe, folder, vars=[out])
    show("saved", *fluid.load_program_state(folder).values())
    fluid.io.save_persistables(exe, folder + "/all")
    fluid.save(fluid.default_main_program(), folder + "/state")
    show("counts", [len(fluid.load_program_state(folder + path)) for path in ("/all", "/state")])
    exe.run(feed=feed, fetch_list=[loss])
    fluid.io.load_persistables(exe, folder + "/all")
    show("loaded", np.array(fluid.global_scope().find_var(out.name).get_tensor()))
