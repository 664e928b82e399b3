"""The loop with events, as first courses imported it. 1.8.5 lacks it, so expected.txt is from 1.6.1."""
import numpy as np
import paddle
import paddle.fluid as fluid

try:
    from paddle.fluid.contrib.inferencer import *
    from paddle.fluid.contrib.trainer import *
except ImportError:
    from paddle.fluid.inferencer import *
    from paddle.fluid.trainer import *


def samples():
    for i in range(6):
        yield np.sin(np.arange(3) + i).astype("float32"), i % 2


def scores():
    start = fluid.initializer.NumpyArrayInitializer(np.cos(np.arange(6, dtype="float32")).reshape(3, 2))
    mixed = fluid.layers.fc(fluid.layers.data("x", [3]), 2, param_attr=start, bias_attr=False)
    return fluid.layers.batch_norm(mixed, act="softmax")


def cost():
    guess, label = scores(), fluid.layers.data("y", [1], dtype="int64")
    return [fluid.layers.mean(fluid.layers.cross_entropy(guess, label)), fluid.layers.accuracy(guess, label)]


def report(event):
    if isinstance(event, BeginStepEvent):
        event.fetch_metrics = event.step != 1
    elif isinstance(event, EndStepEvent):
        print("OUT step", event.epoch, event.step, *[value[0] for value in event.metrics])
        if event.epoch == 1:
            trainer.stop()
    elif isinstance(event, EndEpochEvent):
        print("OUT test", *trainer.test(reader=batches, feed_order={"y": 1, "x": 0}))
        trainer.save_params("saved")


def make_trainer(path=None):
    return Trainer(cost, lambda: fluid.optimizer.Momentum(0.1, 0.9), param_path=path, place=fluid.CPUPlace())


batches = paddle.batch(samples, 2)
with fluid.unique_name.guard():
    trainer = make_trainer()
trainer.train(num_epochs=3, event_handler=report, reader=batches, feed_order=["x", "y"])
with fluid.unique_name.guard():
    trainer = make_trainer("saved")
trainer.train(1, report, batches, ["x", "y"])
inferencer = Inferencer(infer_func=scores, param_path="saved", place=fluid.CPUPlace())
print("OUT inferred", *inferencer.infer({"x": np.ones((1, 3), "float32")})[0][0])
