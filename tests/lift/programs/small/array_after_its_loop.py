"""An array is filled by a loop of the driver, and read after statements that build nothing."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import show_all

x, rounds = fluid.data("x", [None, 2]), fluid.data("rounds", [1], "int64")
powers = layers.create_array("float32")
print("The array is made.")
step = layers.zeros([1], "int64")
layers.array_write(x, step, powers)
goes_on = layers.less_than(step, rounds)
loop = layers.While(goes_on)
with loop.block():
    power = layers.array_read(powers, step) * x
    layers.array_write(power, layers.increment(step), powers)
    layers.less_than(step, rounds, cond=goes_on)
print("The loop is built.")
results = [layers.array_read(powers, step), layers.array_length(powers)]
exe = fluid.Executor(fluid.CPUPlace())
for count in 3, 1:
    feed = {"x": np.array([[1, 2], [3, 4]], "float32"), "rounds": np.array([count])}
    show_all("powers", *exe.run(feed=feed, fetch_list=results))
