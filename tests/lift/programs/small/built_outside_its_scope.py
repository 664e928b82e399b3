"""The scope in which a graph is built means nothing. Each scope that runs it has parameters of its own."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

hidden = fluid.data("x", [None, 4])
for name in "ab":
    with fluid.scope_guard(fluid.Scope()):
        hidden = layers.fc(hidden, 4, param_attr=fixed(name, 4, 4))
loss = layers.mean(layers.square(hidden))
fluid.optimizer.Adam(0.1).minimize(loss)
weight = fluid.default_main_program().all_parameters()[0]
exe, scopes = fluid.Executor(fluid.CPUPlace()), [fluid.Scope(), fluid.Scope()]
for scope in scopes:
    exe.run(fluid.default_startup_program(), scope=scope)
    show("left behind", int(fluid.global_scope().find_var("a") is not None))
for batch in batches():
    for scope in scopes:
        show("loss", *exe.run(feed={"x": batch["x"]}, fetch_list=[loss], scope=scope))
show("trained", int(weight.trainable), scopes[0].find_var("a").get_tensor())
