"""A py_reader, and layers in the driver whose widths are in sight."""
import numpy as np
import paddle.fluid as fluid

VOCABULARY = 11


def ramp(*shape):
    values = np.sin(np.arange(np.prod(shape))).reshape(shape).astype("float32")
    return fluid.ParamAttr(initializer=fluid.initializer.NumpyArrayInitializer(values))


def batches():
    rng = np.random.RandomState(7)
    for _ in range(3):
        yield [(rng.randint(0, VOCABULARY, 4), [rng.randint(2)]) for _ in range(5)]


def train(width):
    reader = fluid.layers.py_reader(4, shapes=[[-1, 4], [-1, 1]], dtypes=["int64", "int64"])
    words, label = fluid.layers.read_file(reader)
    vectors = fluid.embedding(words, [VOCABULARY, width], param_attr=ramp(VOCABULARY, width))
    bag = fluid.layers.reduce_sum(vectors, dim=1)
    # A gated hidden layer
    gate = fluid.layers.fc(bag, 6, act="sigmoid", param_attr=ramp(width, 6))
    value = fluid.layers.fc(bag, 6, act="tanh", param_attr=ramp(width, 6))
    logits = fluid.layers.fc(gate * value, 2, param_attr=ramp(6, 2))
    loss = fluid.layers.mean(fluid.layers.softmax_with_cross_entropy(logits, label))
    fluid.optimizer.Adamax(0.05).minimize(loss)

    exe = fluid.Executor(fluid.CPUPlace())
    exe.run(fluid.default_startup_program())
    reader.decorate_paddle_reader(batches)
    for epoch in range(2):
        reader.start()
        try:
            while True:
                cost, = exe.run(fetch_list=[loss.name])
                print("OUT cost", cost[0])
        except fluid.core.EOFException:
            reader.reset()
            print("OUT epoch", epoch)


train(3)
