import numpy as np
import paddle.fluid as fluid
from given import floats, hidden, ints, options, tensor
from paddle.fluid import layers


def past_every_bound():
    """Values on both sides of each threshold at which some activation saturates: 0.5, 1, 2.5, 3, 6, 24, 40."""
    sizes = [0.3, 0.7, 1.3, 2.2, 2.7, 3.4, 5.5, 6.5, 17.0, 23.5, 24.5, 39.5, 40.5, 47.0]
    return tensor(np.reshape([sizes, np.negative(sizes)], (7, 4)))


def case_plain_renames():
    x = floats(3, 4)
    return [
        layers.atan(x),
        layers.ceil(x),
        layers.cos(x),
        layers.erf(x),
        layers.exp(x),
        layers.floor(x),
        layers.round(x),
        layers.sin(x),
        layers.stanh(x, 0.5),
        layers.tanh(x),
        layers.elu(x, alpha=0.5),
        layers.gelu(x),
        layers.gelu(x, True),
        layers.relu(x),
        layers.sigmoid(x),
        layers.softsign(x),
        layers.abs(x),
        layers.square(x),
        layers.logsigmoid(x),
        layers.tanh_shrink(x),
        layers.softplus(x),
    ]


@options(gradients=False)
def case_sign_and_halves():
    x = tensor([-2.5, -0.5, 0.0, 0.5, 1.5])
    return layers.sign(x), layers.round(x), layers.sign(np.array([3.0, 0.0, -2.0], "float32"))


def case_positive_inputs():
    x = floats(3, 4, low=0.1, high=0.9)
    return (
        layers.acos(x),
        layers.asin(x),
        layers.log(x),
        layers.reciprocal(x),
        layers.rsqrt(x),
        layers.sqrt(x),
    )


def case_defaults_of_1x():
    x = past_every_bound()
    return [
        layers.leaky_relu(x),
        layers.brelu(x),
        layers.hard_sigmoid(x / 10),
        layers.relu6(x),
        layers.soft_relu(x),
        layers.swish(x),
        layers.mish(x),
        layers.hard_swish(x / 5),
        layers.selu(x),
        layers.softshrink(x / 20),
        layers.hard_shrink(x / 20),
        layers.thresholded_relu(x / 20),
    ]


def case_own_constants():
    x = floats(6, 8, low=-4, high=4)
    return [
        layers.leaky_relu(x, 0.3),
        layers.brelu(x, 1.0, 2.0),
        layers.hard_sigmoid(x, 0.3, 0.4),
        layers.relu6(x, 2.0),
        layers.soft_relu(x, 5.0),
        layers.swish(x, 2.0),
        layers.hard_swish(x, 4.0, 4.0, 2.0),
        layers.selu(x, 0.9),
        layers.selu(x, alpha=2.0),
        layers.softshrink(x, 1.2),
        layers.hard_shrink(x, 1.2),
        layers.thresholded_relu(x, 0.4),
        layers.softshrink(x, hidden(None)),
        layers.hard_shrink(x, hidden(0.9)),
        layers.thresholded_relu(x, hidden(None)),
    ]


def case_an_exponent_does_not_learn():
    factor = layers.create_parameter([1], "float32", default_initializer=fluid.initializer.Constant(1.5))
    return layers.pow(floats(2, 3, low=0.5), factor) * factor


def case_softmax_pow_clip_scale():
    x = floats(2, 3, 4)
    return [
        layers.softmax(x),
        layers.softmax(x, True),
        layers.softmax(x, axis=0),
        layers.pow(x),
        layers.pow(x, 2.0),
        layers.clip(x, -0.5, 1.0),
        layers.scale(x, 2.0, 1.0),
        layers.scale(x, 2.0, 1.0, False, "leaky_relu"),
        layers.scale(ints(3), 2.5),
    ]


NAMES = """
    abs brelu elu gelu hard_shrink hard_sigmoid hard_swish leaky_relu logsigmoid mish relu relu6 selu
    sigmoid soft_relu softmax softplus softshrink softsign square stanh swish tanh tanh_shrink
    thresholded_relu
"""


def case_act_known_at_run_time():
    x, y = past_every_bound(), floats(4, low=-0.05, high=0.05)
    return [layers.elementwise_add(x, y, act=act) for act in [None, *NAMES.split()]] + [
        layers.elementwise_add(x / 20, y, act=hidden("exp"))
    ]


def case_act_spelled_out():
    x, y = past_every_bound(), floats(4, low=-0.05, high=0.05)
    return [
        layers.elementwise_add(x, y, act="abs"),
        layers.elementwise_add(x, y, act="brelu"),
        layers.elementwise_add(x, y, act="elu"),
        layers.elementwise_add(x, y, act="gelu"),
        layers.elementwise_add(x, y, act="hard_shrink"),
        layers.elementwise_add(x, y, act="hard_sigmoid"),
        layers.elementwise_add(x, y, act="hard_swish"),
        layers.elementwise_add(x, y, act="leaky_relu"),
        layers.elementwise_add(x, y, act="logsigmoid"),
        layers.elementwise_add(x, y, act="mish"),
        layers.elementwise_add(x, y, act="relu"),
        layers.elementwise_add(x, y, act="relu6"),
        layers.elementwise_add(x, y, act="selu"),
        layers.elementwise_add(x, y, act="sigmoid"),
        layers.elementwise_add(x, y, act="soft_relu"),
        layers.elementwise_add(x, y, act="softmax"),
        layers.elementwise_add(x, y, act="softplus"),
        layers.elementwise_add(x, y, act="softshrink"),
        layers.elementwise_add(x, y, act="softsign"),
        layers.elementwise_add(x, y, act="square"),
        layers.elementwise_add(x, y, act="stanh"),
        layers.elementwise_add(x, y, act="swish"),
        layers.elementwise_add(x, y, act="tanh"),
        layers.elementwise_add(x, y, act="tanh_shrink"),
        layers.elementwise_add(x, y, act="thresholded_relu"),
        layers.elementwise_add(x / 20, y, act="exp"),
    ]


def case_looked_up_by_name():
    x = floats(3, 4)
    return [getattr(layers, name)(x) for name in hidden(NAMES.split())]


@options(gradients=False)  # 1.8.5's are not the derivatives of these values.
def case_constants_that_clip():
    x = floats(6, 8, low=-4, high=4)
    return layers.soft_relu(x, 1.5), layers.hard_swish(x, 4.0, 5.0, 2.0)


@options(gradients=False)
def case_the_only_gradient_of_a_program():
    x = floats(2, 3)
    x.stop_gradient = False
    return fluid.gradients(layers.tanh(x), x)
