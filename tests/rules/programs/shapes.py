import numpy as np
import paddle.fluid as fluid
from given import floats, hidden, ints, options, tensor
from paddle.fluid import layers


def case_reshape():
    x = floats(2, 3, 4, batched=True)
    return [
        layers.reshape(x, [0, -1]),
        layers.reshape(x=x, shape=[-1, 12], act="leaky_relu"),
        layers.reshape(x, [layers.shape(x)[0], 4, 3]),
        layers.reshape(x * 2, [-1, 6], inplace=True),
        layers.reshape(x, [-1, 4], actual_shape=tensor([6, 4], "int32")),
        layers.reshape(floats(2, 6), [0, 3, -1], actual_shape=tensor([2, 3, 2], "int32")),
        layers.reshape(x, layers.shape(floats(4, 6))),
    ]


def case_reshape_in_place_changes_its_input():
    x = layers.scale(floats(2, 6), 2.0)
    result = layers.reshape(x, [3, 4], inplace=True)
    return layers.reduce_sum(x, 1), result * 3


def case_renames():
    x = floats(2, 3, 4)
    return [
        layers.transpose(x, [2, 0, 1]),
        layers.cast(x, "int32"),
        layers.cast(x, np.float64),
        layers.slice(x, [1, 2], [0, -3], [2, 100]),
        layers.shape(x),
        layers.reverse(x, 1),
        layers.reverse(x, [0, 2]),
        layers.strided_slice(x, [1, 2], [0, 3], [3, 0], [2, -1]),
        layers.where(x > 0),
    ]


def case_join_and_split():
    x, y = floats(2, 6), floats(2, 6)
    return [
        layers.concat([x, y]),
        layers.concat(input=[x, y], axis=-1),
        layers.stack([x, y], 1),
        layers.split(x, 2),
        layers.split(x, [1, 1], dim=0),
        layers.unstack(x),
    ]


def case_squeeze():
    x = floats(2, 1, 3, 1)
    return [
        layers.squeeze(x, [1]),
        layers.squeeze(x, axes=[]),
        layers.squeeze(x, [-1, 1]),
        layers.unsqueeze(x, [0, 2]),
        layers.unsqueeze(input=x, axes=1),
    ]


def case_flatten_of_steps():
    return layers.flatten(fluid.data("steps", [None, 2, 3]), axis=2)


def case_flatten():
    x = floats(2, 3, 4, 2, batched=True)
    return layers.flatten(x), layers.flatten(x, 2), layers.flatten(x, axis=0), layers.flatten(x, hidden(3))


def case_expand():
    x = floats(2, 1, 3)
    return layers.expand(x, [1, 4, 2]), layers.expand_as(x, floats(4, 2, 3))


def case_gather_with_repeats():
    x, index = floats(4, 3), tensor([2, 0, 2, 2, 1])
    return layers.gather(x, index), layers.gather(fluid.data("n", [4], "int64"), index)


def case_gather_adds_gradients():
    return layers.gather(floats(4, 3), tensor([2, 0, 2]), overwrite=False)


def case_gather_with_open_sizes():
    rows = layers.gather(floats(4, 3, 2, batched=True), tensor([[3], [1], [3]], "int32", batched=True))
    return layers.fc(rows, 2)


def case_gather_nd_and_scatter():
    x = floats(4, 3)
    return [
        layers.gather_nd(x, tensor([[0, 1], [3, 2], [0, 1]])),
        layers.scatter(x, tensor([2, 0]), floats(2, 3)),
        layers.scatter(fluid.data("n", [4], "int32"), tensor([1]), ints(1, dtype="int32")),
        layers.scatter(x, tensor([1, 3]), floats(2, 3), overwrite=False),
    ]


def case_pad():
    x = floats(2, 2, 4, 5)
    return [
        layers.pad(x, [0, 1, 1, 0, 2, 0, 0, 0], 0.5),
        layers.pad(floats(3, 2), [1, 0, 0, 2]),
        layers.pad2d(x, [1, 0, 2, 3]),
        layers.pad2d(x, paddings=[0, 1, 2, 0], mode="edge"),
        layers.pad2d(x, [1, 2, 0, 3], "reflect"),
        layers.pad2d(x, hidden([1, 0, 2, 3]), pad_value=2.0),
        layers.pad2d(x, hidden([1, 0, 2, 1]), "edge", data_format="NHWC"),
    ]


@options(gradients=False)
def case_stack_of_a_bare_tensor():
    return layers.stack(fluid.data("y", [2, 6]))


def case_stack_of_what_is_out_of_sight():
    return layers.stack(hidden(floats(2, 6)), axis=1), layers.stack(hidden([floats(2), floats(2)]))


def case_a_declared_shape_that_the_batch_does_not_fit():
    x = floats(2, 3, 4, batched=True)
    return layers.reshape(x, [7, 3, -1], actual_shape=tensor([2, 3, 4], "int32"))


def case_backward_strides():
    x = floats(2, 4, batched=True)
    end = layers.shape(x)[1] * -1 - 1
    return [
        layers.strided_slice(x, [1], [3], [-5], [-1]),
        layers.strided_slice(x, [0, 1], [0, -1], [1, -100], [1, -2]),
        layers.strided_slice(x, [1], [2], hidden([-1]), [-1]),
        layers.strided_slice(x, [1], [3], [end], [-1]),
        layers.strided_slice(x, [1], [1], [x.shape[1]], [hidden(2)]),
        x[:, 3:-5:-1],
        x[:, 3:0:-1],
    ]
