"""Before 1.0, the feeder gave a batch its declared shape. expected.txt has the sums of the first channel."""
import numpy as np
import paddle
import paddle.fluid as fluid


def cost():
    image = fluid.layers.data("image", [3, 2, 2])
    first = fluid.layers.reduce_sum(fluid.layers.slice(image, [1], [0], [1]))
    return [fluid.layers.mean(fluid.layers.conv2d(image, 1, 1)), first]


def report(event):
    if isinstance(event, fluid.EndStepEvent):
        print("OUT first", event.metrics[1][0])


def samples():
    for start in (0, 12):
        yield (np.arange(start, start + 12, dtype="float32").reshape(2, 2, 3),)


trainer = fluid.Trainer(cost, lambda: fluid.optimizer.SGD(0.1), place=fluid.CPUPlace())
trainer.train(1, report, paddle.batch(samples, 1), ["image"])
