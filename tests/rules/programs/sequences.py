import numpy as np
import paddle.fluid as fluid
from given import feed, floats, ints, options, tensor
from paddle.fluid import layers

LENGTHS = [2, 3, 1]


def rows(width):
    return floats(6, width, lengths=LENGTHS)


def case_pooling():
    x = rows(3)
    pooled = [layers.sequence_pool(x, kind) for kind in ("sum", "average", "sqrt", "max", "first", "last")]
    return pooled, layers.sequence_first_step(x), layers.sequence_last_step(input=x)


def case_convolution():
    x = rows(3)
    return (
        layers.sequence_conv(x, 2, act="tanh"),
        layers.sequence_conv(x, 2, 2, padding_start=0, bias_attr=False, name="own"),
        fluid.nets.sequence_conv_pool(x, 2, 3),
        fluid.nets.sequence_conv_pool(x, 2, 2, act="tanh", pool_type="sqrt"),
    )


def case_rearranging():
    x, each = rows(4), floats(3, 2)
    return (
        layers.sequence_softmax(rows(1)),
        layers.sequence_expand(each, x),
        layers.sequence_expand_as(each, x),
        layers.sequence_reverse(x),
        layers.sequence_reshape(x, 2),
        layers.sequence_concat([x, x * 2]),
        layers.sequence_slice(x, tensor([[1], [0], [0]]), tensor([[1], [2], [1]])),
        layers.sequence_enumerate(ints(6, 1, lengths=LENGTHS), 2),
    )


def case_scatter():
    return layers.sequence_scatter(floats(3, 4), ints(6, 1, lengths=LENGTHS), rows(1))


def case_padding():
    padded, lengths = layers.sequence_pad(rows(2), layers.zeros([1], "float32"))
    masks = layers.sequence_mask(lengths), layers.sequence_mask(lengths, maxlen=4, dtype="float32")
    return padded, lengths, layers.sequence_unpad(padded * 2, lengths), masks


def case_a_mask_covers_the_leading_dimensions():
    mask = layers.sequence_mask(tensor([1, 2], batched=True), maxlen=2, dtype="float32")
    return floats(2, 2, 2, batched=True) * mask


def case_new_boundaries():
    x = floats(6, 2)
    offsets = tensor([0, 1, 6], "int32")
    return (
        layers.lod_reset(x, rows(1)),
        layers.lod_reset(x, offsets),
        layers.lod_reset(x, target_lod=[0, 4, 6]),
    )


@options(gradients=False)
def case_one_more_level():
    return layers.lod_append(rows(2), range(7))


def case_tensors_with_lengths():
    place, by_hand, array = fluid.CPUPlace(), fluid.core.LoDTensor(), fluid.LoDTensorArray()
    by_hand.set(np.ones((3, 1), "float32"), place)
    by_hand.set_lod([[0, 1, 3]])
    np.random.seed(1)
    drawn = fluid.create_random_int_lodtensor([[2, 1]], [1], place, 0, 9)
    return by_hand, len(array), fluid.create_lod_tensor([[1, 2], [3]], [[2, 1]], place), drawn


def case_dynamic_lstm():
    x, start = rows(8), floats(3, 2, batched=True)
    return (
        layers.dynamic_lstm(x, 8),
        layers.dynamic_lstm(x, 8, start, start * 2, use_peepholes=False, is_reverse=True, name="own"),
        layers.dynamic_lstm(x, 8, candidate_activation="relu", cell_activation="sigmoid"),
    )


def case_dynamic_lstmp():
    x = rows(12)
    return (
        layers.dynamic_lstmp(x, 12, 2),
        layers.dynamic_lstmp(x, 12, 2, use_peepholes=False, is_reverse=True, proj_activation="identity"),
        layers.dynamic_lstmp(x, 12, 2, h_0=floats(3, 2, batched=True), c_0=floats(3, 3, batched=True)),
    )


def case_dynamic_lstmp_activations():
    return layers.dynamic_lstmp(rows(12), 12, 2, cell_activation="sigmoid", candidate_activation="relu")


def case_dynamic_lstmp_clipped():
    return layers.dynamic_lstmp(
        rows(12), 12, 2, use_peepholes=False, proj_activation="identity", cell_clip=0.3, proj_clip=0.1
    )


def case_dynamic_gru():
    x = rows(6)
    return (
        layers.dynamic_gru(x, 2),
        layers.dynamic_gru(
            x, 2, is_reverse=True, h_0=floats(3, 2, batched=True), candidate_activation="relu"
        ),
        layers.dynamic_gru(x, 2, origin_mode=True),
    )


def case_single_steps():
    x, hidden = floats(3, 6), floats(3, 2)
    return (
        layers.gru_unit(x, hidden, 6)[0],
        layers.gru_unit(x, hidden, 6, bias_attr=False, activation="relu", origin_mode=True)[0],
        layers.lstm_unit(x, hidden, floats(3, 2), forget_bias=0.5),
    )


def case_crf():
    scores, labels, moves = rows(4), ints(6, 1, lengths=LENGTHS), fluid.ParamAttr("moves")
    cost = layers.linear_chain_crf(scores, labels, moves)
    path = layers.crf_decoding(scores, moves)
    return cost, path, layers.crf_decoding(scores, moves, labels), layers.chunk_eval(path, labels, "IOB", 2)


def case_padded_crf():
    scores, labels, lengths = floats(3, 3, 4), ints(3, 3), tensor([[2], [3], [1]])
    cost = layers.linear_chain_crf(scores, labels, fluid.ParamAttr("moves"), length=lengths)
    path = layers.crf_decoding(scores, fluid.ParamAttr("moves"), length=lengths)
    return cost, path, layers.chunk_eval(path, labels, "plain", 4, [0], seq_length=lengths)


def case_a_reshaped_sequence_can_be_fetched():
    x, place = fluid.data("x", [None, 4], lod_level=1), fluid.CPUPlace()
    feed = {"x": fluid.create_lod_tensor(np.ones((3, 4), "float32"), [[2, 1]], place)}
    return fluid.Executor(place).run(feed=feed, fetch_list=[layers.reshape(x, [-1, 2])])


def case_lengths_go_through_other_layers():
    x, ids = rows(4), ints(6, 1, lengths=LENGTHS)
    return (
        layers.embedding(ids, [4, 3]),
        layers.matmul(x, floats(4, 2)),
        layers.mul(x, floats(4, 2)),
        layers.cross_entropy(layers.softmax(x), ids),
        layers.softmax_with_cross_entropy(x, ids),
        layers.dropout(x, 0.0),
        layers.elementwise_mul(x, floats(6), axis=0),
        layers.concat(layers.split(x, 2, 1), 1),
        layers.one_hot(ids, 4),
    )


def case_lengths_go_through_reductions():
    x = floats(6, 2, 3, lengths=LENGTHS)
    return (
        layers.reduce_sum(x, 1),
        layers.reduce_sum(floats(6, 2), -1),
        layers.reduce_sum(floats(3), -1),
        layers.reduce_mean(x, [1, 2]),
        layers.reduce_max(x, -1, keep_dim=True),
        layers.reduce_min(x, dim=[1, 2], keep_dim=True),
        layers.reduce_prod(x, 2),
        layers.cos_sim(rows(3), rows(3)),
    )


def case_lengths_that_a_mean_would_drop():
    x = floats(6, 2, 3, lengths=LENGTHS)
    only_averaged, pooled_too = layers.reduce_sum(x, [1, 2]), layers.reduce_sum(x, 1)
    return layers.mean(-only_averaged * 2), layers.mean(pooled_too), layers.sequence_pool(pooled_too, "max")


def case_lengths_go_where_the_rows_change():
    x = floats(5, 4, lengths=[2, 3])
    halves, picked = layers.reshape(x, [-1, 2]), layers.gather(x, tensor([0, 4, 1]), overwrite=False)
    ones = [layers.fill_constant_batch_size_like(rows, [-1, 1], "float32", 1.0) for rows in (halves, picked)]
    return halves, picked, ones, layers.reshape(x, [-1, 2, 2])


def case_parts_of_a_transpose_have_no_lengths():
    first, _ = layers.unstack(layers.transpose(floats(5, 2, lengths=[2, 3]), [1, 0]))
    left, _ = layers.split(layers.tanh(floats(5, 4, lengths=[2, 3])), 2, dim=1)
    return (
        layers.fill_constant_batch_size_like(first, [-1], "float32", 1.0),
        layers.fill_constant_batch_size_like(left, [-1], "float32", 1.0),
    )


def case_sequence_concat_of_data_and_a_result():
    data = floats(6, 3, lengths=[1, 1, 4])
    data.stop_gradient = True
    return layers.sequence_concat([layers.lod_reset(data, target_lod=[0, 1, 2, 6]), rows(3) * 2])


def case_a_constant_has_a_row_for_each_sequence():
    words = fluid.data("words", [None, 3], lod_level=1)
    feed(words, fluid.create_lod_tensor(np.ones((5, 3), "float32"), [[2, 3]], fluid.CPUPlace()))
    return layers.fill_constant_batch_size_like(layers.tanh(words), [-1, 2], "float32", 1.0)
