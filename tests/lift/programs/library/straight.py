"""A straight-line builder, which no script runs."""
import paddle.fluid as fluid


def small_net(image, classes=3):
    x = fluid.layers.batch_norm(fluid.layers.conv2d(image, 4, 3), act="relu")
    x = fluid.layers.dropout(fluid.layers.pool2d(x, global_pooling=True, pool_type="avg"), 0.5)
    return fluid.layers.fc(x, classes)
