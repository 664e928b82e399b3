"""Schedules, a gradient penalty, a filter of its own, averaged weights, and checkpoints in each format."""
import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from paddle.fluid.layer_helper import LayerHelper

from weights import fixed


def convolve(input, filter, bias_attr, act):
    helper = LayerHelper("convolve", **locals())
    out = helper.create_variable_for_type_inference(dtype=input.dtype)
    helper.append_op(type="conv2d", inputs={"Input": input, "Filter": filter}, outputs={"Output": out},
                     attrs={"strides": [1, 1], "paddings": [0, 0], "dilations": [1, 1], "groups": 1})
    return helper.append_activation(helper.append_bias_op(out, dim_start=1, dim_end=2))


def critic(image, points):
    weight = layers.create_parameter([2, 1, 2, 2], "float32", attr=fixed("filter", 2, 1, 2, 2))
    still = layers.spectral_norm(layers.assign(np.float32([[1, 2], [3, 1]])), power_iters=40)
    maps = convolve(image, weight * layers.reduce_mean(still), fixed("shift", 2), "tanh")
    score = layers.elementwise_mul(points, layers.create_parameter([3], "float32", attr=fixed("scale", 3)))
    slope, = fluid.gradients(layers.square(score), points)
    return layers.reduce_mean(layers.square(maps)) + layers.reduce_mean(layers.square(slope))


def rates():
    return [
        layers.linear_lr_warmup(layers.exponential_decay(0.2, 2, 0.5, staircase=True), 2, 0.05, 0.1),
        layers.natural_exp_decay(0.2, 2, 0.5),
        layers.inverse_time_decay(0.2, 2, 0.5),
        layers.polynomial_decay(0.2, 3, cycle=True),
        layers.cosine_decay(0.2, 2, 4),
    ]


def run(exe, program, fetches, label):
    rng = np.random.RandomState(1)
    feed = {"image": rng.randn(3, 1, 3, 3).astype("float32"), "points": rng.randn(3, 3).astype("float32")}
    print("OUT", label, [value[0].item() for value in exe.run(program, feed=feed, fetch_list=fetches)])


def main():
    image, points = fluid.data("image", [None, 1, 3, 3]), fluid.data("points", [None, 3])
    points.stop_gradient = False
    loss = critic(image, points)
    program = fluid.default_main_program()
    still = program.clone()
    schedules = rates()
    fluid.optimizer.RMSProp(schedules[0]).minimize(loss)
    average = fluid.optimizer.ExponentialMovingAverage(0.5)
    average.update()
    exe = fluid.Executor(fluid.CPUPlace())
    exe.run(fluid.default_startup_program())
    for _ in range(4):
        run(exe, program, [loss] + schedules, "train")
    with average.apply(exe):
        run(exe, still, [loss], "averaged")
    fluid.save(program, "saved/model")
    fluid.io.save_params(exe, "saved", filename="joined")
    run(exe, program, [loss] + schedules, "on")
    fluid.load(program, "saved/model", exe)
    run(exe, program, [loss] + schedules, "again")
    run(exe, still, [loss], "after")
    with fluid.scope_guard(fluid.Scope()):
        exe.run(fluid.default_startup_program())
        fluid.io.load_params(exe, "saved", filename="joined")
        run(exe, still, [loss], "loaded")


main()
