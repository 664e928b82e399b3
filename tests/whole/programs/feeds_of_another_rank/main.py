"""layers.data checked no feed, so a last axis of 1 could be left out or added."""
import numpy as np
import paddle.fluid as fluid

rng = np.random.RandomState(0)

steps = fluid.layers.data("steps", [3, 3])
mask = fluid.layers.data("mask", [3, 1])
rating = fluid.layers.data("rating", [-1])
masked = steps * mask
error = fluid.layers.reduce_sum(steps, [1, 2]) - rating
label = fluid.layers.data("label", [1], dtype="int64")
table = fluid.layers.create_parameter([3, 3], "float32", default_initializer=fluid.initializer.Constant(0.5))
picked = fluid.layers.gather(table * fluid.layers.reduce_sum(steps, 0), label)
flat = fluid.layers.flatten(mask)

feed = {"steps": rng.rand(3, 3, 3), "mask": rng.rand(3, 3), "rating": rng.rand(3, 1)}
feed = {name: value.astype("float32") for name, value in feed.items()}
feed["label"] = np.array([2, 0, 1])
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for result in exe.run(feed=feed, fetch_list=[masked, error, picked, flat]):
    print("OUT result", *result.shape, *result.flat)
