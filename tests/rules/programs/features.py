import numpy as np
import paddle.fluid as fluid
from given import floats, generator, hidden, ints, options, tensor
from paddle.fluid import layers


def case_adaptive_volumes():
    x = floats(1, 2, 4, 5, 6)
    return [
        layers.adaptive_pool3d(x, 2, "avg"),
        layers.adaptive_pool3d(x, [2, 3, 2]),
        *(layers.adaptive_pool3d(x, 3, kind) for kind in hidden(["avg", "max"])),
    ]


def case_resampling():
    x = floats(2, 2, 4, 6)
    return (
        layers.interpolate(x, [7, 9]),
        layers.interpolate(x, [7, 9], resample="BICUBIC", align_corners=False),
        layers.interpolate(x, scale=2, resample="BICUBIC"),
        layers.image_resize_short(x, 7),
        layers.image_resize_short(x, 3, "NEAREST"),
        layers.grid_sampler(x, layers.affine_grid(floats(2, 2, 3, low=-1, high=1), [2, 2, 4, 6])),
    )


def case_rearranged_channels():
    x = floats(4, 8, 4, 6, batched=True)
    return (
        layers.maxout(x, 2),
        layers.maxout(x, 3, None, 3),
        layers.pixel_shuffle(x, 2),
        layers.shuffle_channel(floats(2, 9, 2, 2), 3),
        layers.space_to_depth(x, 2),
        layers.temporal_shift(x, 2),
        layers.temporal_shift(x, 4, 0.125),
        layers.unfold(x, [2, 3], 2, 1),
        layers.fsp_matrix(x, floats(4, 3, 4, 6, batched=True)),
    )


@options(gradients=False)
def case_shuffle_into_uneven_groups():
    return layers.shuffle_channel(floats(2, 8, 2, 2), 2)


def case_windows_as_sequences():
    x = floats(2, 2, 4, 6, batched=True)
    return layers.im2sequence(x, [4, 1]), layers.im2sequence(x, 2, [2, 1], [1, 0])


def case_mean_iou():
    return layers.mean_iou(ints(4, 5, dtype="int32"), ints(4, 5, dtype="int32"), 6)


@options(tolerance=1e-4)
def case_deformable_convolutions():
    x, offsets, mask = floats(2, 2, 4, 4), floats(2, 18, 4, 4), floats(2, 9, 4, 4)
    return (
        layers.deformable_conv(x, offsets, mask, 2, 3, padding=1, im2col_step=1),
        layers.deformable_conv(x, offsets, mask, 2, 3, 1, 1, 1, hidden([2])[0], 1, 1, bias_attr=False),
        layers.deformable_conv(
            x, offsets, None, 3, 3, padding=1, im2col_step=1, modulated=False, name="plain"
        ),
    )


@options(gradients=False, steps=2)
def case_inplace_abn():
    return layers.inplace_abn(floats(4, 2, 3, 3)), layers.inplace_abn(
        floats(4, 2, 3, 3), "leaky_relu", act_alpha=0.2
    )


def case_weight_and_row_layers():
    return (
        layers.spectral_norm(floats(3, 4, 2), 1, 2),
        layers.row_conv(floats(5, 3, lengths=[2, 3]), 2, act="tanh"),
    )


@options(gradients=False)
def case_click_features():
    x, clicks = floats(4, 5, low=0), floats(4, 2, low=0)
    normed = layers.data_norm(x, name="counts")
    for statistic in normed.block.all_parameters():
        statistic.trainable = False  # So that it is seeded with positive numbers.
    return (
        normed,
        layers.continuous_value_model(x, clicks),
        layers.continuous_value_model(x, clicks, False),
    )


def case_overlap_losses():
    chances, logs = floats(3, 4, low=0, high=1), floats(3, 4, high=0)
    return (
        layers.dice_loss(floats(2, 3, 4, low=0, high=1), ints(2, 3, 1)),
        [layers.kldiv_loss(logs, chances, how) for how in ("mean", "sum", "batchmean", "none")],
    )


def case_ranking_losses():
    preferred = layers.cast(ints(4, 1, high=2), "float32")
    return (
        layers.rank_loss(preferred, floats(4, 1), floats(4, 1)),
        layers.bpr_loss(floats(3, 4), ints(3, 1)),
        layers.teacher_student_sigmoid_loss(floats(6, 1), floats(6, 1)),
        layers.npair_loss(floats(4, 3), floats(4, 3), layers.cast(ints(4, high=2), "float32")),
    )


@options(steps=3)
def case_center_loss():
    start = fluid.initializer.Constant(0.5)
    return (
        layers.center_loss(floats(6, 3), ints(6, 1), 5, 0.3, start),
        layers.center_loss(floats(6, 3), ints(6, 1), 5, 0.3, fluid.ParamAttr("centers"), False),
    )


def case_hierarchical_sigmoid():
    table, code = tensor([[0, 2, -1], [0, 1, 3]]), tensor([[1, 0, -1], [0, 1, 1]])
    return (
        layers.hsigmoid(floats(3, 4), ints(3, 1), 5),
        layers.hsigmoid(floats(2, 4), ints(2, 1), 4, None, False, "tree", table, code, True),
    )


@options(gradients=False)
def case_noise_contrastive():
    return layers.nce(floats(3, 4), ints(3, 1), 9, num_neg_samples=4, seed=3)


def case_sampled_softmax_with_given_samples():
    samples, chances = tensor([[1, 0, 1, 4], [2, 5, 3, 0]]), floats(2, 4, low=0.1, high=1)
    chances.stop_gradient = True
    return layers.sampled_softmax_with_cross_entropy(
        floats(2, 6), tensor([[1], [2]]), 3, 1, True, True, samples, chances
    )


@options(gradients=False, tolerance=0.01)
def case_sampled_softmax_estimates_the_same_loss():
    logits, labels = tensor(generator(0).normal(0, 0.3, (50, 2000))), ints(50, 1, high=2000)
    losses = [layers.sampled_softmax_with_cross_entropy(logits, labels, 400, seed=n) for n in range(1, 6)]
    return layers.mean(layers.concat(losses))


def case_ctc_loss():
    labels = ints(3, 1, low=1, dtype="int32", lengths=[1, 2])
    padded = floats(4, 2, 5), ints(2, 2, dtype="int32")
    return (
        layers.warpctc(floats(7, 5, lengths=[3, 4]), labels, norm_by_times=True),
        layers.warpctc(*padded, 4, input_length=tensor([3, 4]), label_length=tensor([1, 2])),
    )


@options(gradients=False)
def case_ctc_decoding():
    decoded = layers.ctc_greedy_decoder(floats(12, 3, lengths=[5, 7]), 0)
    truth, lengths = ints(6, 1, lengths=[2, 4]), tensor(np.array([3, 4]))
    return (
        decoded,
        layers.ctc_greedy_decoder(floats(2, 6, 3), 2, tensor([[4], [6]]), -1),
        layers.edit_distance(decoded, truth),
        layers.edit_distance(decoded, truth, False, [3]),
        layers.edit_distance(ints(2, 4), ints(2, 4), input_length=lengths, label_length=lengths),
    )
