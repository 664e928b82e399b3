import paddle.fluid as fluid
import numpy as np
from given import feed, IS_OLD, tensor, floats, ints, options
from paddle.fluid import layers


def case_dice_loss_of_labels_that_are_declared_as_floats():
    label = layers.data("label", [3, 1], dtype="float32")
    feed(label, np.array([0, 3, 1, 2, 2, 0]).reshape(2, 3, 1))
    if IS_OLD:  # Unlike earlier releases, 1.8.5 checks the declared type.
        label.desc.set_dtype(fluid.core.VarDesc.VarType.INT64)
    return layers.dice_loss(floats(2, 3, 4, low=0, high=1, batched=True), label)


def case_cross_entropy():
    p, labels = layers.softmax(floats(5, 4, batched=True)), ints(5, 1, batched=True)
    return [
        layers.cross_entropy(p, labels),
        layers.cross_entropy(input=p, label=labels, ignore_index=2),
        layers.cross_entropy(p, layers.one_hot(labels, 4), True),
        layers.cross_entropy(p, ints(5, batched=True)),
        layers.cross_entropy(layers.softmax(floats(2, 3, 4)), ints(2, 3, 1)),
    ]


def case_softmax_with_cross_entropy():
    x, labels = floats(5, 4), ints(5, 1)
    return [
        layers.softmax_with_cross_entropy(x, labels),
        layers.softmax_with_cross_entropy(floats(2, 4, 3), ints(2, 1, 3), axis=1),
    ]


def case_ignored_labels_get_no_gradient():
    x, labels = floats(4, 3), tensor([[0], [1], [2], [1]])
    loss = layers.softmax_with_cross_entropy(x, labels, ignore_index=1)
    # Only with a mask did 1.8.5 give the true gradient.
    return loss * layers.cast(labels != 1, "float32") if IS_OLD else loss


def case_ranking_label_gets_no_gradient():
    label = fluid.data("label", [4, 1])
    left, right = floats(4, 1), floats(4, 1)
    return layers.margin_rank_loss(label, left, right), layers.margin_rank_loss(floats(4, 1), left, right)


def case_one_label_serves_two_rankings():
    left, right = floats(4, 1), floats(4, 1)
    label = layers.fill_constant_batch_size_like(left, [-1, 1], "float32", 1.0)
    return [layers.margin_rank_loss(label, left * scale, right) for scale in (1, 2)]


@options(gradients=False)
def case_softmax_is_returned():
    return layers.softmax_with_cross_entropy(floats(5, 4), ints(5, 1), return_softmax=True)


def case_sigmoid_cross_entropy():
    x, labels = floats(3, 4), layers.cast(ints(3, 4, low=-1, high=2), "float32")
    return [
        layers.sigmoid_cross_entropy_with_logits(x, labels),
        layers.sigmoid_cross_entropy_with_logits(x, labels, -1),
        layers.sigmoid_cross_entropy_with_logits(x, labels, ignore_index=-1, normalize=True),
    ]


def case_regression():
    x, y = floats(4, 1), floats(4, 1)
    p, label = floats(4, 1, low=0.1, high=0.9), layers.cast(ints(4, 1, high=2), "float32")
    return [
        layers.square_error_cost(x, y),
        layers.mse_loss(x, y),
        layers.huber_loss(x, y, 0.7),
        layers.log_loss(p, label),
        layers.margin_rank_loss(label * 2 - 1, x, y),
        layers.margin_rank_loss(label * 2 - 1, x, y, margin=1.0),
    ]


def case_smooth_l1():
    x, y = floats(3, 2, 2), floats(3, 2, 2)
    inside, outside = (layers.cast(ints(3, 2, 2), "float32") for _ in range(2))
    return (
        layers.smooth_l1(x, y),
        layers.smooth_l1(x, y, sigma=3.0),
        layers.smooth_l1(x, y, inside, outside, 0.5),
    )


def case_label_smooth_and_accuracy():
    x, labels = floats(6, 4), ints(6, 1)
    hot = layers.one_hot(labels, 4)
    return [
        layers.label_smooth(hot),
        layers.label_smooth(label=hot, epsilon=0.3, dtype="float32"),
        layers.accuracy(x, labels),
        layers.accuracy(input=x, label=labels, k=2),
    ]


def case_an_ignored_index_beside_soft_labels():
    logits, soft, hard = floats(4, 3), layers.softmax(floats(4, 3)), ints(4, 1, high=3)
    soft.stop_gradient = True
    found = [
        layers.cross_entropy(layers.softmax(logits), soft, soft_label=True, ignore_index=1),
        layers.softmax_with_cross_entropy(logits, soft, soft_label=True, ignore_index=1),
    ]
    for is_soft, label in ((True, soft), (False, hard)):
        found.append(layers.cross_entropy(layers.softmax(logits), label, is_soft, ignore_index=1))
    return found


def case_cross_entropy_of_a_column_that_is_fed_as_a_vector():
    label = layers.data("label", [1], dtype="int64")
    feed(label, np.array([2, 0, 1]))
    return layers.mean(layers.cross_entropy(layers.softmax(floats(3, 4, batched=True)), label))
