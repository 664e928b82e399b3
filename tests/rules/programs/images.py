import numpy as np
import paddle.fluid as fluid
from given import feed, floats, hidden, tensor
from paddle.fluid import layers


def case_pool2d():
    x = floats(2, 2, 7, 6, batched=True)
    return [
        layers.pool2d(x, 2),
        layers.pool2d(x, pool_size=3, pool_stride=2, pool_padding=1, pool_type="max"),
        layers.pool2d(x, 3, "avg", 2, 1),
        layers.pool2d(x, 3, "avg", 2, 1, exclusive=False),
        layers.pool2d(x, 2, "avg", 2, ceil_mode=True),
        layers.pool2d(x, 3, "max", 2, "SAME"),
        layers.pool2d(x, 7, "avg", global_pooling=True),
        layers.pool2d(x, global_pooling=True, use_cudnn=False),
    ]


def case_pool2d_decided_at_run_time():
    x = floats(2, 2, 7, 6)
    return [
        layers.pool2d(x, 3, kind, 2, 1, is_global, data_format=layout)
        for kind in hidden(["max", "avg"])
        for is_global in (True, False)
        for layout in ("NCHW", "NHWC")
    ]


def case_average_over_the_edge():
    x = floats(2, 2, 7, 6)
    return [
        layers.pool2d(x, 2, "avg", 2, ceil_mode=True, exclusive=False),
        layers.pool2d(x, 3, "avg", 2, 1, ceil_mode=True, exclusive=False),
    ]


def case_pool3d():
    x = floats(1, 2, 4, 5, 4)
    return [
        layers.pool3d(x, 2),
        layers.pool3d(x, 2, "avg", 2),
        layers.pool3d(x, global_pooling=True),
        layers.pool3d(x, pool_type="avg", global_pooling=True),
        layers.pool3d(x, [1, 2, 2], hidden("avg")),
    ]


def case_adaptive_pool2d():
    x = floats(2, 2, 7, 6)
    return [
        layers.adaptive_pool2d(x, 3),
        layers.adaptive_pool2d(x, [2, 4], "avg"),
        layers.adaptive_pool2d(x, 2, require_index=True),
        layers.adaptive_pool2d(x, 2, hidden("avg")),
    ]


def case_bilinear():
    x = floats(2, 2, 3, 5, batched=True)
    return [
        layers.resize_bilinear(x, [7, 8]),
        layers.resize_bilinear(x, scale=1.5),
        layers.resize_bilinear(x, scale=2, align_corners=False),
        layers.resize_bilinear(x, (2, 9), align_corners=False),
        layers.resize_bilinear(x, scale=1.5, align_corners=False, align_mode=0),
        layers.resize_bilinear(x, layers.shape(floats(1, 1, 4, 6))[2:]),
        layers.image_resize(x, [4, 4]),
        layers.image_resize(x, scale=2.0),
        layers.resize_bilinear(x, hidden(None), hidden(2.5)),
        layers.resize_bilinear(x, [layers.shape(x)[3], 4]),
        layers.resize_bilinear(x, [4, 4], actual_shape=tensor([4, 4], "int32")),
    ]


def case_nearest():
    x = floats(2, 2, 3, 5, batched=True)
    return [
        layers.resize_nearest(x, scale=2),
        layers.resize_nearest(x, scale=3),
        layers.resize_nearest(x, [7, 2]),
        layers.resize_nearest(x, [7, 8], align_corners=False),
        layers.resize_nearest(x, scale=1.5, align_corners=False),
        layers.resize_nearest(x, layers.shape(floats(1, 1, 4, 11))[2:]),
        layers.resize_nearest(x, [1, 9], data_format="NHWC"),
        layers.image_resize(x, scale=2, resample="NEAREST"),
        layers.image_resize(x, [4, 4], resample=hidden("NEAREST")),
        layers.image_resize(x, [4, 4], resample="NEAREST", align_corners=False),
    ]


def case_resize_of_open_sizes():
    x = feed(fluid.data("x", [None, 2, None, None]), np.arange(60, dtype="float32").reshape(2, 2, 3, 5))
    grown = layers.resize_nearest(x, scale=3.0), layers.resize_bilinear(x, scale=1.5, align_corners=False)
    return [layers.conv2d(image, 2, 1) for image in grown]


def case_trilinear():
    return layers.resize_trilinear(floats(1, 2, 2, 3, 3), [3, 4, 5])


def case_depthwise_upsampling_without_cudnn():
    x = floats(2, 4, 3, 3)
    return [
        layers.conv2d_transpose(x, 4, filter_size=2, groups=4, use_cudnn=flag)
        for flag in (False, True, False)
    ]


def case_average_counts_uneven_padding():
    x, last = floats(2, 2, 4, 5, batched=True), floats(1, 4, 4, 2)
    return [
        layers.pool2d(x, 3, "avg", 2, "SAME", exclusive=False),
        layers.pool2d(x, 2, "avg", 1, "SAME", exclusive=False),
        layers.pool2d(x, 3, "avg", 2, [1, 2, 0, 1], exclusive=False),
        layers.pool2d(last, 3, "avg", 2, "SAME", exclusive=False, data_format="NHWC"),
    ]
