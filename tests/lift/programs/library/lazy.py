"""Builders with loops, which no script runs."""
import paddle.fluid as fluid


class Tower:
    def __init__(self, widths):
        self.widths = widths

    def net(self, input, class_dim=3):
        assert isinstance(input, fluid.framework.Variable)
        x = input
        for index, width in enumerate(self.widths):
            x = fluid.layers.conv2d(x, width, 3, padding=1, param_attr="conv%d_weights" % index, bias_attr=False)
            x = fluid.layers.batch_norm(x, act="relu")
        x = fluid.layers.dropout(fluid.layers.pool2d(x, global_pooling=True, pool_type="avg"), 0.5)
        return fluid.layers.fc(x, class_dim)


def twins(left, right):
    return sum(fluid.layers.fc(x, 2, param_attr="shared") for x in (left, right))


def optional(x, extra):
    if extra:
        x = fluid.layers.fc(x, x.shape[1])
    return fluid.layers.fc(x, x.shape[1])


class Counting:
    def __init__(self):
        self.depth = 1

    def net(self, input):
        self.depth += 1
        helper = fluid.layer_helper.LayerHelper("gain", input=input)
        start = fluid.initializer.Constant(self.depth)
        input = fluid.layers.fc(input, 3, param_attr=fluid.initializer.Constant(0), bias_attr=False) + input
        return input * self.depth / 2 * helper.create_parameter(None, [1], helper.input_dtype(), False, start)


def gaps(x, axis):
    column = fluid.layers.fc(x, 1)
    return column - fluid.layers.reduce_sum(x, axis)


def gained(image):
    features = fluid.layers.conv2d(image, 2, 1)
    factor = 2 if features.shape[2] > 8 else -1
    return features, fluid.layers.reduce_mean(image) * factor * features.shape[3]
