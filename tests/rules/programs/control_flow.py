import numpy as np
import paddle.fluid as fluid
from given import floats, options, tensor
from paddle.fluid import layers
from paddle.fluid.layers import utils


def number(value, dtype="float32"):
    return layers.fill_constant([1], dtype, value)


def case_cond():
    x = floats(2, 3)
    return [layers.cond(layers.mean(x) < limit, lambda: x * 2, lambda: layers.tanh(x)) for limit in (-9, 9)]


def case_cond_on_shape_one():
    x = floats(2, 3)
    return layers.cond(layers.reduce_sum(x) > 0, lambda: (layers.mean(x), x), lambda: (number(1), x * 2))


def case_case():
    x = floats(1)
    return layers.case([(x > 9, lambda: x * 2), (x > -9, lambda: x * 3)], default=lambda: x * 4)


def case_switch_case():
    x = floats(2)
    branches = {1: lambda: x * 2, 3: lambda: x * 3}
    return [layers.switch_case(number(i, "int32"), branches, lambda: x * 4) for i in (1, 2, 3)]


@options(gradients=False)
def case_while_loop():
    def body(index, total):
        return layers.increment(index), total * 2 + 1

    return layers.while_loop(lambda index, total: index < 3, body, [number(0, "int64"), floats(2) * 1])


def case_while_loop_with_an_array():
    x, index = floats(2, 3), number(0, "int64")

    def body(index, trail):
        following = layers.fc(layers.array_read(trail, index), 3, act="tanh")
        index = layers.increment(index)
        return index, layers.array_write(following, index, trail)

    index, trail = layers.while_loop(
        lambda index, _: index < 3, body, [index, layers.array_write(x * 2, index)]
    )
    return layers.array_read(trail, number(3, "int64"))


@options(steps=4, gradients=False)
def case_switch():
    step = layers.create_global_var([1], 0.0, "float32", persistable=True)
    rate = layers.create_global_var([1], 0.0, "float32", persistable=True)
    layers.increment(step)
    with layers.Switch() as switch:
        with switch.case(step < 2):
            layers.assign(step * 0.1, rate)
        with switch.case(step < 4):
            layers.fill_constant([1], "float32", 0.5, out=rate)
        with switch.default():
            layers.assign(np.array([0.7], "float32"), rate)
    return rate


@options(gradients=False)
def case_conditional_block():
    result = number(0)
    with layers.control_flow.ConditionalBlock([number(1) > 0], is_scalar_condition=True).block():
        layers.assign(number(2), result)
    return result


def by_row(*conditions):
    x, branch = floats(4, 3, batched=True), layers.IfElse(tensor([[c] for c in conditions], batched=True))
    with branch.true_block():
        branch.output(layers.tanh(branch.input(x)) * 2)
    with branch.false_block():
        branch.output(layers.fc(branch.input(x), 3))
    return branch()


def case_if_else():
    return by_row(True, False, False, True)


def case_if_else_with_an_empty_side():
    return by_row(False, False, False, False)


def case_array():
    array = layers.create_array("float32")
    for index in range(2):
        layers.array_write(floats(2, 3), number(index, "int64"), array)
    return layers.tensor_array_to_tensor(array, 0, use_stack=True)[0], layers.array_read(
        array, number(1, "int64")
    )


def case_print():
    return layers.Print(floats(2), message="seen", summarize=1)


def case_py_func():
    x = floats(2, 3)
    out = fluid.default_main_program().current_block().create_var(name="out", dtype="float32", shape=[2, 3])
    return layers.py_func(
        lambda x: np.tanh(x), x, out, lambda x, y, dy: np.array(dy) * (1 - np.array(y) ** 2)
    )


def case_nests():
    nest = {"b": [1, (2, 3)], "a": 4}
    utils.assert_same_structure(nest, utils.copy_mutable_vars(nest))
    return (
        utils.map_structure(lambda a, b: a + b, nest, nest),
        utils.pack_sequence_as(nest, utils.flatten(nest)[::-1]),
        utils.is_sequence(nest),
        utils.hold_mutable_vars([[1]]),
        utils.convert_to_list(3, 2, "size"),
        utils.convert_to_list([1.5, 2], 2, "size", float),
    )
