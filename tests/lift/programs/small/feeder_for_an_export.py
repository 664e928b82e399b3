"""A feeder takes the inputs of a loaded export, one of which holds sequences."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import fixed, show

words, x = fluid.data("words", [None, 1], "int64", lod_level=1), fluid.data("x", [None, 2])
pooled = layers.sequence_pool(layers.embedding(words, [5, 2], param_attr=fixed("a", 5, 2)), "sum")
out = pooled * x
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
fluid.io.save_inference_model("exported", ["words", "x"], [out], exe)
program, names, targets = fluid.io.load_inference_model("exported", exe)
feeder = fluid.DataFeeder([names[0], program.global_block().var(names[1])], fluid.CPUPlace(), program)
show("out", *exe.run(program, feed=feeder.feed([([1, 2], [1, 2]), ([4], [3, 4])]), fetch_list=targets))
