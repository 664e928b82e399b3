"""Sparse gradients under each clip and weight decay."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import fixed, show

clip = fluid.clip
options = [
    lambda: fluid.optimizer.Adam(0.1, grad_clip=clip.GradientClipByValue(0.01)),
    lambda: fluid.optimizer.SGD(0.1, grad_clip=clip.GradientClipByGlobalNorm(0.01)),
    lambda: fluid.optimizer.SGD(0.1, grad_clip=clip.GradientClipByNorm(0.01)),
    lambda: fluid.optimizer.SGD(0.1, regularization=fluid.regularizer.L2Decay(0.1)),
    lambda: fluid.optimizer.SGD(0.1, regularization=fluid.regularizer.L1Decay(0.1)),
    lambda: fluid.optimizer.Adam(0.1, regularization=fluid.regularizer.L2Decay(0.1)),
    lambda: fluid.optimizer.Momentum(0.1, 0.9),
    lambda: fluid.optimizer.Momentum(0.1, 0.9, regularization=fluid.regularizer.L2Decay(0.1)),
    lambda: fluid.optimizer.Adagrad(0.1),
    lambda: fluid.optimizer.RMSProp(0.1, momentum=0.5),
    lambda: fluid.optimizer.Adam(0.1),
]
exe = fluid.Executor(fluid.CPUPlace())
for make in options:
    main, startup = fluid.Program(), fluid.Program()
    with fluid.program_guard(main, startup), fluid.unique_name.guard():
        ids = fluid.data("ids", [None, 1], "int64")
        rows = layers.embedding(ids, [6, 2], is_sparse=True, param_attr=fixed("a", 6, 2))
        loss = layers.mean(layers.square(rows - 1))
        make().minimize(loss)
    exe.run(startup)
    for step in range(3):
        exe.run(main, feed={"ids": np.array([[step], [step], [step + 1]])})
    table = np.array(fluid.global_scope().find_var("a").get_tensor())
    show("table", table[:, 0])
