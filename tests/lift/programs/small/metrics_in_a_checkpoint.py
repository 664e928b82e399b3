"""The counts of `auc` and of a detector's evaluator are saved as in 1.x, and a run goes on from them."""

import os
import shutil
import zlib

import numpy as np
import paddle.fluid as fluid
from weights import sequences, show

fluid.layers.create_global_var([1], 0.0, "float32")
chances, clicks = fluid.data("chances", [None, 2]), fluid.data("clicks", [None, 1], "int64")
areas = [fluid.layers.auc(chances, clicks, num_thresholds=15, slide_steps=n)[:2] for n in (2, 0)]
found, box = fluid.data("found", [None, 6], lod_level=1), fluid.data("box", [None, 4], lod_level=1)
label = fluid.data("label", [None, 1], "int32", lod_level=1)
evaluator = fluid.metrics.DetectionMAP(found, label, box, class_num=5)
exe, random = fluid.Executor(fluid.CPUPlace()), np.random.RandomState(0)
exe.run(fluid.default_startup_program())


def step():
    corners, labels = random.uniform(0, 0.7, (4, 2)), random.randint(1, 4, (4, 1))
    boxes = np.hstack([corners, corners + 0.3])
    guesses = np.hstack([labels, random.rand(4, 1), boxes + random.uniform(-0.1, 0.1, (4, 4))])
    feed = {
        "chances": random.rand(8, 2).astype("float32"),
        "clicks": random.randint(0, 2, (8, 1)),
        "found": sequences(guesses.astype("float32"), [1, 3]),
        "box": sequences(boxes.astype("float32"), [1, 3]),
        "label": sequences(labels.astype("int32"), [1, 3]),
    }
    show("metrics", *exe.run(feed=feed, fetch_list=[*areas[0], *areas[1], evaluator.get_map_var()[1]]))


step()
step()
fluid.io.save_persistables(exe, "saved")
fluid.io.save_persistables(exe, "joined", filename="all")
for name in sorted(os.listdir("saved")):
    with open(os.path.join("saved", name), "rb") as file:
        print("OUT", name, *divmod(zlib.crc32(file.read()), 2**16), os.path.getsize(file.name))
step()
fluid.io.load_persistables(exe, "saved")
step()
exe.run(fluid.default_startup_program())
step()
fluid.io.load_persistables(exe, "joined", filename="all")
step()
shutil.rmtree("saved")
