"""A five-level U-Net that upsamples with frozen bilinear kernels."""
import paddle.fluid as fluid
from paddle.fluid.initializer import Bilinear
from paddle.fluid.param_attr import ParamAttr
from paddle.fluid.regularizer import L2Decay


def double_conv(x, channels):
    x = fluid.layers.conv2d(x, num_filters=channels, filter_size=3, padding=1, act="relu")
    return fluid.layers.conv2d(x, num_filters=channels, filter_size=3, padding=1, act="relu")


def down(x):
    return fluid.layers.pool2d(x, pool_size=2, pool_type="max", pool_stride=2)


def up(x, skip):
    channels = x.shape[1] // 2
    # Fixed bilinear kernels double the size and halve the channels. They are neither trained nor decayed.
    frozen = ParamAttr(learning_rate=0., regularizer=L2Decay(0.), initializer=Bilinear())
    x = fluid.layers.conv2d_transpose(
        x,
        num_filters=channels,
        filter_size=4,
        padding=1,
        stride=2,
        groups=channels,
        param_attr=frozen,
        bias_attr=False)
    return fluid.layers.concat([x, skip], axis=1)


def unet(image, width, num_classes):
    """Per-pixel class scores. The levels have width, 2 * width ... 16 * width channels."""
    level1 = double_conv(image, width)
    level2 = double_conv(down(level1), width * 2)
    level3 = double_conv(down(level2), width * 4)
    level4 = double_conv(down(level3), width * 8)
    level4 = fluid.layers.dropout(level4, dropout_prob=0.5)
    level5 = double_conv(down(level4), width * 16)
    level5 = fluid.layers.dropout(level5, dropout_prob=0.5)

    x = double_conv(up(level5, level4), width * 8)
    x = double_conv(up(x, level3), width * 4)
    x = double_conv(up(x, level2), width * 2)
    x = double_conv(up(x, level1), width)
    x = fluid.layers.conv2d(x, num_filters=width, filter_size=3, padding=1, act="leaky_relu")
    return fluid.layers.conv2d(x, num_filters=num_classes, filter_size=1)
