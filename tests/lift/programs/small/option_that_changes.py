"""But for the option that changes, this script would get an explicit loop."""

import argparse

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def main(args):
    x = fluid.data("x", [None, 4])
    loss = layers.mean(layers.square(layers.fc(x, 2, param_attr=fixed("a", 4, 2)))) * args.weight
    fluid.optimizer.SGD(0.01).minimize(loss)
    exe = fluid.Executor(fluid.CPUPlace())
    exe.run(fluid.default_startup_program())
    for batch in batches():
        args.weight /= 2
        show("loss", *exe.run(feed={"x": batch["x"]}, fetch_list=[loss]))


main(argparse.Namespace(weight=2.0))
