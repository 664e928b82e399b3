"""A name that is spelled out imports a module as plainly as a statement does."""

import importlib

import paddle.fluid as fluid

np = __import__("numpy")
network = importlib.import_module("network")
cost = importlib.import_module("network").cost

x = fluid.data("x", [None, 4])
loss = cost(network.guess(x))
fluid.optimizer.SGD(0.1).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for step in range(3):
    print("OUT loss", exe.run(feed={"x": np.ones((5, 4), "float32")}, fetch_list=[loss])[0][0])
