"""An input that is cast first could be fed in any type, also in a program that has no sequences."""
import numpy as np
import paddle.fluid as fluid

weight = fluid.layers.data("weight", [1])
doubled = fluid.layers.cast(weight, "float32") * 2

exe = fluid.Executor(fluid.CPUPlace())
for weights in [[1], [2]], [[0.5], [0.25]]:
    (result,) = exe.run(feed={"weight": np.array(weights)}, fetch_list=[doubled])
    print("OUT doubled", *result.flat)
