"""The evaluator of a detector, over batches and after a reset."""

import numpy as np
import paddle.fluid as fluid
from weights import sequences, show

found, box = fluid.data("found", [None, 6], lod_level=1), fluid.data("box", [None, 4], lod_level=1)
label, hard = (fluid.data(name, [None, 1], "int32", lod_level=1) for name in ("label", "hard"))
evaluators = [
    fluid.metrics.DetectionMAP(found, label, box, hard, 4, evaluate_difficult=False, ap_version="11point"),
    fluid.metrics.DetectionMAP(found, label, box, class_num=4, overlap_threshold=0.4),
]
exe, random = fluid.Executor(fluid.CPUPlace()), np.random.RandomState(0)
exe.run(fluid.default_startup_program())
for step in range(6):
    counts = random.randint(1, 5, 3)
    corners = random.uniform(0, 0.7, (counts.sum(), 2))
    boxes, labels = np.hstack([corners, corners + 0.3]), random.randint(1, 4, (counts.sum(), 1))
    guesses = np.repeat(np.hstack([labels, labels, boxes]), 2, axis=0)
    guesses[:, 1:] += random.uniform(-0.1, 0.1, guesses[:, 1:].shape)
    guesses[::3, 0] = 1
    feed = {
        "found": sequences(guesses.astype("float32"), (2 * counts).tolist()),
        "box": sequences(boxes.astype("float32"), counts.tolist()),
        "label": sequences(labels.astype("int32"), counts.tolist()),
        "hard": sequences((random.rand(len(boxes), 1) < 0.3).astype("int32"), counts.tolist()),
    }
    show("map", *exe.run(feed=feed, fetch_list=[v for e in evaluators for v in e.get_map_var()]))
    if step == 3:
        evaluators[1].reset(exe)
