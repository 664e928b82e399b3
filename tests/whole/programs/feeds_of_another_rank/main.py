"""layers.data checked no feed, so a last axis of 1 could be left out or added."""
import numpy as np
import paddle.fluid as fluid

rng = np.random.RandomState(0)

steps = fluid.layers.data("steps", [3, 3])
mask = fluid.layers.data("mask", [3, 1])
rating = fluid.layers.data("rating", [-1])
masked = steps * mask
error = fluid.layers.reduce_sum(steps, [1, 2]) - rating

feed = {"steps": rng.rand(3, 3, 3), "mask": rng.rand(3, 3), "rating": rng.rand(3, 1)}
feed = {name: value.astype("float32") for name, value in feed.items()}
for result in fluid.Executor(fluid.CPUPlace()).run(feed=feed, fetch_list=[masked, error]):
    print("OUT result", *result.shape, *result.flat)
