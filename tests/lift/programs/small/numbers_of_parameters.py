"""Layers that make bare parameters do not count as calls of `create_parameter`: checkpoints go by its number."""

import paddle.fluid as fluid
from paddle.fluid import layers

x = fluid.data("x", [None, 6])
hidden = layers.gru_unit(layers.prelu(x, "all"), layers.fc(x, 2), 6)[0]
images = layers.group_norm(layers.reshape(hidden, [-1, 2, 1, 1]), 1, param_attr=fluid.ParamAttr())
total = layers.mean(images) + layers.create_parameter([1], "float32")
fluid.Executor(fluid.CPUPlace()).run(fluid.default_startup_program())
for parameter in fluid.default_main_program().all_parameters():
    print("OUT", parameter.name)
