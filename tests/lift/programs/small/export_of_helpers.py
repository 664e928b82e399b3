"""An export is traced through helpers that use an old operator in a graph, which Paddle 3 does not have."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

x, label = fluid.data("x", [None, 4]), fluid.data("label", [None, 1], "int64")
hidden = layers.fc(x, 4, param_attr=fixed("a", 4, 4))
weight = layers.create_parameter([4, 2, 2], "float32", attr=fixed("b", 4, 2, 2))
boxes = layers.abs(hidden) + layers.assign(np.array([0, 0, 2, 2], "float32"))
results = [
    hidden + layers.fill_constant_batch_size_like(x, [-1, 4], "float32", 2.0),
    layers.matmul(hidden, hidden, transpose_y=True, alpha=0.5),
    layers.mul(hidden, weight),
    layers.bpr_loss(hidden, label),
    layers.iou_similarity(boxes, boxes),
]
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
fluid.io.save_inference_model("exported", ["x", "label"], results, exe)
program, _, targets = fluid.io.load_inference_model("exported", exe)
feed = {"x": next(batches())["x"], "label": np.arange(5).reshape(5, 1) % 4}
for result in exe.run(program, feed=feed, fetch_list=targets):
    show("result", result.shape, result)
