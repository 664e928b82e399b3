"""Nothing in sight calls the method, which builds a graph and enters dygraph through another."""
import contextlib
import unittest

import numpy as np
import paddle.fluid as fluid

VALUES = np.array([1, 2], "float32")


class Doubling(unittest.TestCase):
    @contextlib.contextmanager
    def eagerly(self):
        with fluid.dygraph.guard():
            yield

    def result(self, variable):
        return fluid.Executor(fluid.CPUPlace()).run(feed={"x": VALUES}, fetch_list=[variable])[0]

    def test_both_modes(self):
        print("OUT graph", *self.result(fluid.data("x", [2]) * 2))
        with self.eagerly():
            print("OUT eager", *(fluid.dygraph.to_variable(VALUES) * 2).numpy())


if __name__ == "__main__":
    unittest.main()
