"""Static with a py_reader and a shuffled sample reader; the port is dygraph with a DataLoader."""

import numpy as np
import paddle
import paddle.fluid as fluid
from paddle.fluid import layers

state = np.random.RandomState(3)
ROWS = state.randint(0, 256, (30, 10))
CLASSES = state.randint(0, 4, 30)


def samples():
    for index in range(30):
        yield (ROWS[index] / 127.5 - 1).astype("float32"), CLASSES[index]


reader = layers.py_reader(4, shapes=[[-1, 10], [-1, 1]], dtypes=["float32", "int64"])
row, label = layers.read_file(reader)
left = layers.fc(row, 8, act="relu")
right = layers.fc(row, 8, act="sigmoid")
joined = layers.batch_norm(layers.concat([left, right], axis=1))
logits = layers.fc(joined, 4, param_attr=fluid.ParamAttr(learning_rate=2.0))
smooth = layers.label_smooth(layers.one_hot(label, 4), epsilon=0.1)
loss = layers.mean(layers.softmax_with_cross_entropy(logits, smooth, soft_label=True))
rate = layers.exponential_decay(0.05, 100, 0.5, staircase=True)
fluid.optimizer.Adagrad(rate).minimize(loss)

exe = fluid.Executor(fluid.CUDAPlace(0))
exe.run(fluid.default_startup_program())
reader.decorate_paddle_reader(paddle.batch(paddle.reader.shuffle(samples, 30), 8, drop_last=True))
# A plain program would move its schedule on in the run that meets the end of the data too.
program = fluid.CompiledProgram(fluid.default_main_program()).with_data_parallel(loss.name)
for _ in range(3):
    reader.start()
    try:
        while True:
            print(exe.run(program, fetch_list=[loss]))
    except fluid.core.EOFException:
        reader.reset()
