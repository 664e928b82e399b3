import numpy as np
import paddle.fluid as fluid
from given import feed, floats, hidden, ints, options, tensor
from paddle.fluid import layers


def case_data():
    return fluid.data("a", [None, 3]) * 2, fluid.data(name="b", shape=[2], dtype="int64") + 1


def case_layers_data():
    width = hidden(3)
    inputs = [
        layers.data("a", [5]),
        layers.data("b", [-1, 2], dtype="int64"),
        layers.data("c", [2, 3], False),
        layers.data(name="d", shape=[width, 2]),
        layers.data("e", hidden([None, 2])),
        layers.data("f", [2], stop_gradient=False),
    ]
    return [x * 2 for x in inputs]


def case_layers_data_takes_any_feed():
    return layers.relu(feed(layers.data("x", [5]), np.arange(-3.0, 3.0).reshape(2, 3)))


def case_constants():
    x, target = floats(3, 2, batched=True), layers.zeros([2], "int32")
    layers.fill_constant([2], "int32", 7, out=target)
    return [
        layers.fill_constant([2, 3], "float32", 1.5),
        layers.fill_constant(value=2.7, shape=[1], dtype="int64"),
        layers.fill_constant([layers.shape(x)[0], 2], x.dtype, 3, force_cpu=True),
        layers.ones([2], "float64"),
        target,
        layers.zeros_like(x),
        layers.ones_like(x),
        layers.range(1, 10, 3, "int32"),
        layers.range(0, 1, 0.3, "float32"),
    ]


def case_constants_into_a_variable():
    x, zeros, ones = floats(2), layers.ones([2], "float32"), layers.zeros([2], "float32")
    layers.zeros_like(x, out=zeros)
    layers.ones_like(x, out=ones)
    return zeros, ones


def case_batch_size_like():
    x, words = floats(3, 2, batched=True), floats(5, 2, lengths=[2, 3])
    return [
        layers.fill_constant_batch_size_like(x, [-1, 4], "float32", 0.5),
        layers.fill_constant_batch_size_like(x, [3, 1], x.dtype, 2, input_dim_idx=1, output_dim_idx=1),
        layers.fill_constant_batch_size_like(words, [1, 4], "int64", 3),
        layers.fill_constant_batch_size_like(layers.transpose(words, [0, 1]), [1, 4], "int64", 3),
    ]


def case_assign():
    x, target = floats(2, 3), layers.create_tensor("float32")
    layers.assign(x, target)
    return (
        target,
        layers.assign(x),
        layers.assign(np.array([[1, 2]], "int32")),
        layers.assign(np.ones(2, "float32")),
    )


@options(random=True)
def case_random():
    return [
        layers.uniform_random([200, 100]),
        layers.uniform_random([20000], "float64", 2.0, 3.0, seed=3),
        layers.gaussian_random([20000]),
        layers.gaussian_random([20000], 1.0, 0.1, 5, "float64"),
    ]


def case_one_hot():
    ids, wild = ints(5, 1), tensor([[1], [7], [0]])
    return [
        layers.one_hot(ids, 4),
        fluid.one_hot(ids, depth=4),
        layers.one_hot(wild, 3, allow_out_of_range=True),
        fluid.one_hot(wild, 3, True),
        layers.one_hot(ints(1, 1), 4),
    ]


def case_parameters_and_globals():
    return [
        layers.create_parameter([2, 3], "float32") * 2,
        layers.create_parameter([3], "float32", is_bias=True) * 2,
        layers.create_parameter([2], "float32", name="own") * 2,
        layers.create_global_var([1], 2.0, "float32", True),
    ]


def case_is_empty():
    flag = layers.fill_constant([1], "bool", True)
    layers.is_empty(floats(2), cond=flag)
    return layers.is_empty(floats(2)), flag


def wider_than_fed(name, declared, *fed):
    return feed(layers.data(name, declared), np.random.RandomState(0).randn(*fed).astype("float32"))


def case_steps_are_as_many_as_were_fed():
    x = wider_than_fed("x", [10, 4], 2, 6, 4)
    return (
        layers.expand_as(layers.reduce_sum(x, 1, keep_dim=True), x),
        layers.pad_constant_like(x, x[:, :2]),
        layers.fc(layers.zeros_like(layers.uniform_random_batch_size_like(x, [-1, 3], input_dim_idx=1)), 2),
        layers.zeros_like(layers.gaussian_random_batch_size_like(x, [-1, 3], input_dim_idx=1)),
    )


def case_images_are_as_large_as_they_were_fed():
    x = wider_than_fed("x", [4, 8, 8], 2, 4, 4, 6)
    results = [
        layers.pool2d(x, 3, "avg", 2, 1, ceil_mode=True, exclusive=False),
        layers.resize_bilinear(x, scale=1.5, align_corners=False),
        layers.resize_nearest(x, [7, 7]),
        layers.lrn(x),
        layers.space_to_depth(x, 2),
        layers.fsp_matrix(x, x),
    ]
    # Later layers size their weights by what was declared.
    return results, [np.array(result.shape) for result in results]


def case_a_reshape_keeps_lengths_by_the_rows_that_were_fed():
    def sequences(name, width):
        rows = np.arange(3 * width, dtype="float32").reshape(3, width, 1)
        fed = fluid.create_lod_tensor(rows, [[2, 1]], fluid.CPUPlace())
        return feed(layers.data(name, [5, 1], lod_level=1), fed)

    kept, changed = sequences("kept", 1), sequences("changed", 5)
    results = [layers.reshape(kept, [-1, 1]), layers.reshape(changed, [-1, 1])]
    return results, [layers.fill_constant_batch_size_like(each, [-1, 2], "float32", 1) for each in results]


def case_rows_can_be_fed_with_other_axes():
    more, fewer = wider_than_fed("more", [4], 3, 2, 2), wider_than_fed("fewer", [1, 4], 3, 4)
    return [(layers.smooth_l1(x, x * 2.0), layers.cos_sim(x, x * x)) for x in (more, fewer)]


def case_a_column_can_be_fed_as_a_vector():
    target = wider_than_fed("target", [1], 3)
    guess = layers.fc(wider_than_fed("x", [2], 3, 2), 1)
    steps = wider_than_fed("steps", [3, 2], 3, 3, 2)
    return (
        guess - target,
        (1 - target) * guess,
        layers.elementwise_div(guess, target, axis=0),
        layers.elementwise_mul(steps, target, axis=0),
    )
