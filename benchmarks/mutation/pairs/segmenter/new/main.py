"""Static: a segmentation network with batch norm, resizing and a stepped learning rate."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle.nn import initializer
from paddle.static import nn

paddle.enable_static()

image = paddle.static.data("image", [None, 3, 12, 12], "float32")
label = paddle.static.data("label", [None, 1], "int64")
x = F.pad(image, [2, 0, 1, 1], mode="reflect")
stem = paddle.ParamAttr(initializer=initializer.KaimingUniform())
x = nn.conv2d(x, 6, 3, param_attr=stem, bias_attr=False)
x = nn.batch_norm(x, momentum=0.8)
x = F.leaky_relu(x, 0.02)
x = F.max_pool2d(x, 2, 1)
x = F.avg_pool2d(x, 3, 2, 1, exclusive=False)
x = F.local_response_norm(x, 3, 0.05 * 3)
gate = F.adaptive_avg_pool2d(x, 1)
gate = nn.fc(gate, 6)
gate = F.hardsigmoid(gate, 0.2)
x = x * gate.unsqueeze([2, 3])
shift = paddle.create_parameter([6], "float32", default_initializer=initializer.Normal(0.0, 0.1))
x = x + shift.unsqueeze([1, 2])
x = F.dropout(x, 0.2, mode="downscale_in_infer")
frozen = paddle.ParamAttr(initializer=initializer.Bilinear(), learning_rate=0.0)
x = nn.conv2d_transpose(x, 6, None, 4, 1, 2, groups=6, param_attr=frozen, bias_attr=False)
x = F.interpolate(x, [9, 9], mode="bilinear", align_corners=True)
x = nn.conv2d(x, 4, 1)
scores = x.transpose([0, 2, 3, 1]).reshape([-1, 4])
chances = F.softmax(scores)
losses = F.cross_entropy(chances, label, reduction="none", use_softmax=False)
loss = paddle.mean(losses)
rate = paddle.optimizer.lr.PiecewiseDecay([2000, 6000], [0.1, 0.01, 0.001])
decay = paddle.regularizer.L2Decay(1e-4)
paddle.optimizer.Momentum(rate, 0.9, use_nesterov=True, weight_decay=decay).minimize(loss)

exe = paddle.static.Executor(paddle.CPUPlace())
exe.run(paddle.static.default_startup_program())
for _ in range(12):
    pixels = np.random.rand(4, 3, 12, 12).astype("float32") * 2 - 1
    classes = np.random.randint(0, 4, (4 * 81, 1))
    (value,) = exe.run(feed={"image": pixels, "label": classes}, fetch_list=[loss])
    rate.step()
    print(float(value))
