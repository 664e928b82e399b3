"""Static: a segmentation network with batch norm, resizing and a stepped learning rate."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers

image = fluid.data("image", [None, 3, 12, 12], "float32")
label = fluid.data("label", [None, 1], "int64")
x = layers.pad2d(image, [1, 1, 2, 0], mode="reflect")
stem = fluid.ParamAttr(initializer=fluid.initializer.MSRA())
x = layers.conv2d(x, 6, 3, param_attr=stem, bias_attr=False)
x = layers.batch_norm(x, momentum=0.8)
x = layers.leaky_relu(x)
x = layers.pool2d(x, 2)
x = layers.pool2d(x, 3, "avg", 2, 1, exclusive=False)
x = layers.lrn(x, 3, 1.0, 0.05)
gate = layers.pool2d(x, 2, "avg", global_pooling=True)
gate = layers.fc(gate, 6)
gate = layers.hard_sigmoid(gate)
x = layers.elementwise_mul(x, gate, axis=0)
shift = layers.create_parameter([6], "float32", default_initializer=fluid.initializer.Normal(0.0, 0.1))
x = layers.elementwise_add(x, shift, axis=1)
x = layers.dropout(x, 0.2)
frozen = fluid.ParamAttr(initializer=fluid.initializer.Bilinear(), learning_rate=0.0)
x = layers.conv2d_transpose(x, 6, None, 4, 1, 2, groups=6, param_attr=frozen, bias_attr=False)
x = layers.resize_bilinear(x, [9, 9])
x = layers.conv2d(x, 4, 1)
scores = layers.reshape(layers.transpose(x, [0, 2, 3, 1]), [-1, 4])
chances = layers.softmax(scores)
losses = layers.cross_entropy(chances, label)
loss = layers.mean(losses)
rate = layers.piecewise_decay([2000, 6000], [0.1, 0.01, 0.001])
decay = fluid.regularizer.L2Decay(1e-4)
fluid.optimizer.Momentum(rate, 0.9, use_nesterov=True, regularization=decay).minimize(loss)

exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for _ in range(12):
    pixels = np.random.rand(4, 3, 12, 12).astype("float32") * 2 - 1
    classes = np.random.randint(0, 4, (4 * 81, 1))
    (value,) = exe.run(feed={"image": pixels, "label": classes}, fetch_list=[loss])
    print(value[0])
