import paddle.fluid as fluid
from given import floats
from paddle.fluid import layers


def trained(optimizer):
    hidden_layer = layers.fc(floats(4, 3), 4, act="tanh")
    loss = layers.mean(layers.square(layers.fc(hidden_layer, 1)))
    optimizer.minimize(loss)
    return hidden_layer


def computed_rate():
    rate = layers.create_global_var([1], 0.2, "float32", persistable=True)
    layers.assign(rate * 0.5, rate)
    return rate


def case_sgd():
    return trained(fluid.optimizer.SGD(0.1, regularization=fluid.regularizer.L2Decay(0.1)))


def case_sgd_with_a_computed_rate():
    return trained(fluid.optimizer.SGD(computed_rate()))


def case_momentum():
    return trained(
        fluid.optimizer.Momentum(0.1, 0.8, use_nesterov=True, regularization=fluid.regularizer.L2Decay(0.1))
    )


def case_momentum_with_a_computed_rate():
    return trained(fluid.optimizer.Momentum(computed_rate(), 0.8, use_nesterov=True))


def case_adam():
    return trained(
        fluid.optimizer.AdamOptimizer(0.1, beta1=0.8, regularization=fluid.regularizer.L2Decay(0.1))
    )


def case_adam_with_a_computed_rate():
    return trained(fluid.optimizer.AdamOptimizer(computed_rate(), beta1=0.8))


def case_adamax():
    return trained(fluid.optimizer.Adamax(0.1, 0.8, regularization=fluid.regularizer.L2Decay(0.1)))


def case_adamax_with_a_computed_rate():
    return trained(fluid.optimizer.Adamax(computed_rate(), 0.8))


def case_adagrad():
    return trained(
        fluid.optimizer.Adagrad(
            0.1, initial_accumulator_value=0.1, regularization=fluid.regularizer.L2Decay(0.1)
        )
    )


def case_adagrad_with_a_computed_rate():
    return trained(fluid.optimizer.Adagrad(computed_rate(), initial_accumulator_value=0.1))


def case_rmsprop():
    return trained(
        fluid.optimizer.RMSProp(
            0.1, momentum=0.5, centered=True, regularization=fluid.regularizer.L2Decay(0.1)
        )
    )


def case_rmsprop_with_a_computed_rate():
    return trained(fluid.optimizer.RMSProp(computed_rate(), momentum=0.5, centered=True))
