import paddle.fluid as fluid


def guess(x):
    return fluid.layers.fc(x, 2, param_attr=fluid.initializer.Constant(0.5))


def cost(guesses):
    return fluid.layers.mean(fluid.layers.square(guesses))
