import numpy as np
import paddle.fluid as fluid
from given import IS_OLD, base, floats, hidden, ints, options, tensor
from paddle.fluid import layers


def target(dtype="float32"):
    return layers.create_tensor(dtype)


def case_products():
    return (
        layers.addcmul(floats(2, 3), floats(2, 3), floats(3), value=0.5),
        layers.addmm(floats(2, 4), floats(2, 3), floats(3, 4), 0.5, 2.0),
        layers.bmm(floats(2, 3, 4), floats(2, 4, 2)),
        layers.dot(floats(3), floats(3)),
        layers.dot(floats(2, 3), floats(2, 3)),
        layers.kron(floats(2, 2), floats(2, 3)),
        layers.cross(floats(3, 3), floats(3, 3)),
        layers.cross(floats(3, 3), floats(3, 3), 1),
        layers.cross(floats(2, 3), floats(2, 3), dim=0),
    )


def case_sums_and_norms():
    return (
        layers.dist(floats(2, 3), floats(2, 3)),
        layers.dist(floats(2, 3), floats(3), 1),
        layers.trace(floats(3, 3)),
        layers.trace(floats(2, 3, 4), 1, 1, 2),
        layers.logsumexp(floats(2, 3)),
        layers.logsumexp(floats(2, 3), 1),
        layers.logsumexp(floats(3), 0),
        layers.logsumexp(floats(2, 3), dim=[0], keepdim=True),
    )


def case_each_element():
    axis = hidden([None, 0])
    return (
        layers.log1p(floats(2, 3, low=0)),
        layers.log_softmax(floats(2, 3)),
        layers.log_softmax(floats(2, 3), 0, "float64"),
        [layers.log_softmax(floats(2, 3), choice) for choice in axis],
        layers.clamp(floats(2, 3), -0.5, 1.0),
        layers.clamp(floats(2, 3), min=-0.5),
        layers.clamp(floats(2, 3), max=1.0),
    )


@options(gradients=False)
def case_results_into_given_tensors():
    out = [target() for _ in range(7)]
    layers.addcmul(floats(2, 3), floats(2, 3), floats(2, 3), 2.0, out[0])
    layers.kron(floats(2, 2), floats(2, 3), out[1])
    layers.trace(floats(3, 3), out=out[2])
    layers.log1p(floats(3, low=0), out[3])
    layers.clamp(floats(2, 3), -1.0, 1.0, out[4])
    layers.full(tensor([2, 3], "int32"), 1.5, out[5])
    layers.full_like(floats(2, 3), 1.5, out[6], stop_gradient=False)
    return out, out[5].stop_gradient, out[6].stop_gradient


@options(gradients=False)
def case_comparisons_and_clipping():
    x = floats(2, 3)
    return (
        layers.allclose(x, x + 1e-3),
        layers.allclose(x, x + 1e-3, atol=1e-2),
        layers.elementwise_equal(ints(6), ints(6)),
        layers.clip_by_norm(x, 1.0),
    )


def case_new_tensors():
    return (
        layers.arange(0, 5),
        layers.arange(1, 9, 2, "int32"),
        [layers.arange(1, 4, dtype=dtype) for dtype in hidden([None, "int64"])],
        layers.linspace(0, 1, 5, "float32"),
        layers.eye(2),
        layers.eye(2, 3, dtype="int32"),
        layers.eye(2, 3, [2, 1]),
        layers.full([2, 3], 2),
        layers.full([2], 3, dtype="int64", device="cpu"),
        layers.full_like(ints(2, 3), 2),
        layers.full_like(floats(2, 3), 2, dtype="int32"),
        layers.rank(floats(2, 3)),
        layers.size(floats(2, 3)),
    )


def case_diagonals_and_grids():
    return (
        layers.diag(floats(3)),
        layers.diag(np.arange(3, dtype="int32")),
        layers.diag_embed(floats(2, 3)),
        layers.diag_embed(floats(2, 3), 1, 0, 2),
        layers.meshgrid([floats(2), floats(3)]),
        layers.tril(floats(3, 4)),
        layers.triu(floats(3, 4), -1),
    )


def case_crops_and_pads():
    x, smaller = floats(2, 4, 5, batched=True), floats(2, 3, 2, batched=True)
    return (
        layers.crop(floats(3, 4), [2, 2], [1, 1]),
        layers.crop(x, shape=(-1, 3, 4), offsets=(0, 1, 1)),
        layers.crop(x, shape=smaller),
        layers.crop(floats(3, 4), hidden([[2, 3]])[0], tensor([1, 0], "int32")),
        layers.crop_tensor(floats(3, 4), [2, -1], [0, 1]),
        layers.crop_tensor(floats(3, 4), tensor([2, 2], "int32")),
        layers.pad_constant_like(floats(3, 4), floats(2, 4), 1.5),
        layers.pad_constant_like(x, smaller),
    )


def case_moved_elements():
    return (
        layers.flip(floats(2, 3), [1]),
        layers.roll(floats(2, 3), 1),
        layers.roll(floats(2, 3), [1, -1], [0, 1]),
        layers.t(floats(2, 3)),
        layers.index_sample(floats(2, 4), ints(2, 3)),
        layers.index_select(floats(2, 4), ints(3), 1),
        layers.multiplex([floats(3, 2), floats(3, 2)], ints(3, 1, high=2, dtype="int32")),
        layers.scatter_nd(ints(5, 1), floats(5, 2), [4, 2]),
        layers.scatter_nd_add(floats(4, 4), ints(5, 2), floats(5)),
        layers.add_position_encoding(floats(2, 3, 4), 2, 0.5),
        layers.add_position_encoding(floats(5, 4, lengths=[2, 3]), 1.0, 1.0),
    )


@options(gradients=False)
def case_ids():
    ids = tensor([3, 1, 3, 7, 1, 3, 0])
    return (
        layers.nonzero(ints(3, 3, high=2) > 0),
        layers.nonzero(ints(3, 3, high=2) > 0, True),
        layers.shard_index(ints(6, 1, high=20), 20, 2, 1),
        layers.unique(ids),
        layers.unique_with_counts(layers.cast(ids, "float32"), "int64"),
        layers.similarity_focus(floats(2, 3, 2, 3), 1, [0, 2]),
    )


def case_hash():
    if IS_OLD:  # This check refuses every call on 1.8.5. Earlier releases ran the same operator without it.
        base.layers.nn.check_type = lambda *arguments: None
    return layers.hash(ints(4, 2, dtype="int32", lengths=[1, 3]), 1000, 3)


@options(gradients=False)
def case_selected_rows():
    loss = layers.reduce_sum(layers.square(fluid.embedding(ints(6, 1), [4, 2], is_sparse=True)))
    ((_, gradient),) = fluid.backward.append_backward(loss)
    return layers.reduce_sum(layers.get_tensor_from_selected_rows(layers.merge_selected_rows(gradient)))
