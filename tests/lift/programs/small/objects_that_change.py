"""The graph kept any object as it was, and a builder changed a large container only once."""

import array
import collections
import configparser

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, show, started


def net(x, factors, options, settings, masked, sizes, rows):
    for items in factors, sizes, rows[0]:
        items.append(2)
    x = x * factors[0] * options["gain"] * settings.getfloat("net", "gain") * float(masked.sum())
    return x + len(factors) + len(sizes) + len(rows[0])


factors, options, settings = array.array("f", [2]), collections.UserDict(gain=3.0), configparser.ConfigParser()
settings.read_dict({"net": {"gain": "0.5"}})
masked, rows = np.ma.ones(2), [[n] for n in range(200)]
result = net(fluid.data("x", [None, 4]), factors, options, settings, masked, list(range(200)), rows)
attr = fluid.ParamAttr()
for name in "first", "second":
    attr.name = name
    result = layers.fc(result, 4, param_attr=attr)
exe = started(fluid.Executor(fluid.CPUPlace()))
for batch in batches():
    factors[0], options["gain"], settings["net"]["gain"], masked[0] = 5, 7.0, "9", 4
    show("result", *exe.run(fluid.default_main_program().clone(), {"x": batch["x"]}, [result]))
