import numpy as np
import paddle.fluid as fluid

WIDTH = 5


def filled(name, *shape):
    values = np.cos(np.arange(np.prod(shape)) * len(name)).reshape(shape).astype("float32")
    return fluid.ParamAttr(name=name, initializer=fluid.initializer.NumpyArrayInitializer(values))


def regressor(features):
    # What the model is fed
    x = fluid.data("x", [None, features], "float32")
    y = fluid.data("y", [None, 1], "float32")
    hidden = fluid.layers.fc(x, WIDTH, act="relu", param_attr=filled("hidden", features, WIDTH))
    guess = fluid.layers.fc(hidden, 1, param_attr=filled("out", WIDTH, 1))
    cost = fluid.layers.mean(fluid.layers.square_error_cost(guess, y))
    return [x, y], guess, cost
