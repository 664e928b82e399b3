"""Prints, as JSON, the tracebacks of mistakes that people make on Paddle 2.6."""

import json
import traceback

import numpy as np
import paddle

ones = paddle.ones([2, 3])


def feed_a_batch():
    x = paddle.static.data("x", [3])
    paddle.static.Executor().run(feed={"x": np.ones((2, 3), "float32")}, fetch_list=[x + 1])


def reshape_nothing():
    paddle.reshape(paddle.zeros([0, 4]), [0, -1])


DYNAMIC = {
    "removed in Paddle 2.6": lambda: paddle.fluid,
    "renamed to `base`": lambda: paddle.base.layers.fc,
    "starts in dynamic mode": lambda: paddle.static.data("x", [3]),
    "Write float(loss)": lambda: ones.mean().numpy()[0],
    "Use paddle.stack": lambda: paddle.concat([ones.mean(), ones.sum()]),
    "keywords were not": lambda: paddle.sum(ones, dim=1),
    "lined y up": lambda: ones + paddle.ones([2]),
    "takes one file": lambda: paddle.load("saved/last"),
    "recurrent layers over LoD": lambda: paddle.static.nn.dynamic_gru,
    "a NumPy array": lambda: paddle.unsqueeze(np.ones(2), 0),
    "NumPy 1.24": lambda: getattr(np, "int"),  # noqa: B009
    "The tensor is empty": reshape_nothing,
    "not Paddle's": lambda: json.loads("{"),
    "not one of the known": lambda: paddle.nn.Conv2D(3, 4, 3, groups=2),
}
STATIC = {
    "added a batch dimension": feed_a_batch,
    "with_data_parallel was removed": lambda: paddle.static.CompiledProgram(
        paddle.static.Program()
    ).with_data_parallel(),
    "takes a file prefix": lambda: paddle.static.load_inference_model("./model", paddle.static.Executor()),
}

tracebacks = {}
for mistakes in (DYNAMIC, STATIC):
    for explanation, mistake in mistakes.items():
        try:
            mistake()
            tracebacks[explanation] = "no error"
        except Exception:
            tracebacks[explanation] = traceback.format_exc()
    paddle.enable_static()
print(json.dumps(tracebacks))
