"""The graph, the optimizer and part of the loop are in other files. It saves, trains on, and resumes."""
import tempfile

import numpy as np
import paddle.fluid as fluid
import solver
from net import regressor


def rows():
    rng = np.random.RandomState(3)
    for _ in range(9):
        yield rng.randn(3), rng.randn(1)


def main():
    feeds, guess, cost = regressor(3)
    loader = fluid.io.DataLoader.from_generator(feed_list=feeds, capacity=4)
    program = fluid.default_main_program()
    test_program = program.clone(for_test=True)
    optimizer = solver.make_optimizer("steps")
    optimizer.minimize(cost)
    exe = fluid.Executor(fluid.CPUPlace())
    exe.run(fluid.default_startup_program())
    loader.set_sample_generator(rows, batch_size=3, places=fluid.CPUPlace())
    folder = tempfile.mkdtemp(dir=".")
    for epoch in range(3):
        for data in loader():
            print("OUT train", exe.run(program, feed=data, fetch_list=[cost])[0].tolist())
        print("OUT valid", solver.validate(exe, test_program, loader, cost))
        if epoch == 0:
            solver.save(exe, folder, program)
        elif epoch == 1:
            fluid.io.load_persistables(exe, folder, program)


if __name__ == "__main__":
    main()
