import numpy as np
import paddle.fluid as fluid
from given import floats, hidden
from paddle.fluid import initializer, layers


def weight(start, shape=(4, 2, 3, 3)):
    return layers.create_parameter(list(shape), "float32", attr=fluid.ParamAttr(initializer=start)) * 2


def case_initializers():
    starts = [
        initializer.Constant(),
        initializer.ConstantInitializer(0.5, force_cpu=True),
        initializer.Normal(),
        initializer.Normal(loc=1.0, scale=0.02, seed=3),
        initializer.TruncatedNormal(scale=0.02),
        initializer.Uniform(),
        initializer.UniformInitializer(-0.1, high=0.2),
        initializer.Xavier(),
        initializer.Xavier(False),
        initializer.Xavier(hidden(False), fan_in=3),
        initializer.Xavier(fan_in=2, fan_out=5),
        initializer.MSRA(),
        initializer.MSRA(uniform=False),
        initializer.MSRA(hidden(True), 7),
    ]
    return [[weight(start), weight(start, (3, 5))] for start in starts]


def case_initializers_with_values():
    values = np.arange(6, dtype="float32").reshape(2, 3)
    return weight(initializer.NumpyArrayInitializer(values), (2, 3)), weight(
        initializer.Bilinear(), (2, 1, 4, 4)
    )


def case_uniform_with_a_diagonal():
    start = initializer.Uniform(0.5, 0.500001, diag_num=2, diag_step=2, diag_val=3.0)
    parameter = layers.create_parameter([2, 2], "float32", default_initializer=start)
    return fluid.Executor(fluid.CPUPlace()).run(fluid.default_startup_program(), fetch_list=[parameter.name])


def case_initializer_classes():
    start = initializer.MSRA()
    return (
        [isinstance(start, kind) for kind in hidden([initializer.Initializer])],
        isinstance(start, initializer.MSRA),
        isinstance(start, initializer.Xavier),
    )


def case_attributes_of_parameters():
    x = floats(3, 4)
    frozen = fluid.ParamAttr("frozen", trainable=False)
    slow = fluid.ParamAttr(learning_rate=0.1, regularizer=fluid.regularizer.L1Decay(regularization_coeff=0.3))
    shared = fluid.param_attr.ParamAttr(name="shared", regularizer=fluid.regularizer.L2DecayRegularizer(0.2))
    for attr in (frozen, slow, shared, shared):
        x = layers.fc(x, 4, param_attr=attr, act="tanh")
    loss = layers.mean(x)
    fluid.optimizer.SGD(0.5, regularization=fluid.regularizer.L2Decay(0.05)).minimize(loss)
    return layers.reduce_sum(x)


def case_weight_norm():
    x = layers.fc(floats(3, 4), 2, param_attr=fluid.WeightNormParamAttr(name="w"))
    names = [parameter.name for parameter in fluid.default_main_program().global_block().all_parameters()]
    fluid.Executor(fluid.CPUPlace()).run(fluid.default_startup_program())
    return x, names
