"""Builds its graph when it is imported."""

import paddle.fluid as fluid

output = fluid.data("fixed_input", [2]) * 2
executor = fluid.Executor(fluid.CPUPlace())


def doubled(values):
    return executor.run(feed={"fixed_input": values}, fetch_list=[output], use_prune=True)[0]
