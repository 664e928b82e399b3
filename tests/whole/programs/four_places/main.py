"""Trains on four places. With the argument `trainers`, each process has two, and half of every batch."""
import os
import sys

import numpy as np
import paddle.fluid as fluid

rank = int(os.environ.get("PADDLE_TRAINER_ID", 0))
strategy = fluid.BuildStrategy()
strategy.num_trainers = 2 if "trainers" in sys.argv else 1
os.environ["CPU_NUM"] = str(4 // strategy.num_trainers)


def weights(*shape):
    # As with random weights, each process starts from others.
    values = np.random.RandomState(rank).uniform(-1, 1, shape)
    return fluid.initializer.NumpyArrayInitializer(values.astype("float32"))


word = fluid.data("word", [None, 1], "int64")
vector = fluid.layers.embedding(word, [9, 3], is_sparse=True, param_attr=weights(9, 3))
guess = fluid.layers.fc(vector, 1, param_attr=weights(3, 1))
loss = fluid.layers.reduce_sum(fluid.layers.square(guess - 1.0))
fluid.optimizer.Momentum(fluid.layers.exponential_decay(0.05, 1, 0.8), 0.9).minimize(loss)

if strategy.num_trainers > 1:
    config = fluid.DistributeTranspilerConfig()
    config.mode = "nccl2"
    fluid.DistributeTranspiler(config).transpile(rank, trainers=os.environ["PADDLE_TRAINER_ENDPOINTS"])

exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
program = fluid.CompiledProgram(fluid.default_main_program()).with_data_parallel(loss.name, strategy)
for step in range(4):
    words = np.random.RandomState(step).randint(0, 9, (8, 1))
    if "trainers" in sys.argv:
        words = np.split(words, 2)[rank]
    print("OUT loss", *exe.run(program, feed={"word": words}, fetch_list=[loss.name])[0])
print("OUT weights", *np.array(fluid.global_scope().find_var("fc_0.w_0").get_tensor()).ravel())
