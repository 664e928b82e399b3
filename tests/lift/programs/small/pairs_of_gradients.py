"""The pairs of parameter and gradient leave out what the loss does not reach. A frozen weight has a gradient."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show, started


def network():
    x = fluid.data("x", [None, 4])
    layers.fc(x, 2)
    frozen = layers.create_parameter([4, 2], "float32", attr=fixed("frozen", 4, 2, trainable=False))
    return layers.mean(layers.square(layers.fc(layers.matmul(x, frozen), 1))), frozen


exe = fluid.Executor(fluid.CPUPlace())
for way in "minimize", "clip", "append", "frozen":
    with fluid.program_guard(fluid.Program(), fluid.Program()), fluid.unique_name.guard():
        loss, frozen = network()
        optimizer = fluid.optimizer.SGD(0.1)
        if way == "minimize":
            _, pairs = optimizer.minimize(loss)
        elif way == "clip":
            pairs, clipped = optimizer.backward(loss), []
            for parameter, gradient in pairs:
                clipped.append((parameter, layers.clip_by_norm(gradient, 0.01)))
            optimizer.apply_gradients(clipped)
        elif way == "append":
            pairs = fluid.backward.append_backward(loss)
        else:
            pairs = [(frozen, fluid.gradients(loss, [frozen])[0])]
        started(exe)
        names = [gradient.name for _, gradient in pairs]
        if way != "frozen":
            show(way, [name == parameter.name + "@GRAD" for name, (parameter, _) in zip(names, pairs)])
        for batch in batches(2):
            show(way, *exe.run(feed={"x": batch["x"]}, fetch_list=[loss, *names]))
