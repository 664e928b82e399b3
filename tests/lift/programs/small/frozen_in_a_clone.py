"""A clone freezes a parameter that the original trains."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
hidden = layers.fc(x, 3, param_attr=fixed("a", 4, 3), act="tanh")
out = layers.fc(hidden, 1, param_attr=fixed("b", 3, 1))
loss = layers.mean(layers.square_error_cost(out, y))
main = fluid.default_main_program()
head = main.clone()
head.global_block().var("a").trainable = False
fluid.optimizer.SGD(0.3).minimize(loss)
with fluid.program_guard(head):
    fluid.optimizer.SGD(0.3).minimize(head.global_block().var(loss.name))
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    for program in (main, head):
        show("loss", *exe.run(program, feed=feed, fetch_list=[loss]))
