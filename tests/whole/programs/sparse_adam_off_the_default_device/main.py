"""A sparse Adam update on a CPU differs from that on a GPU, and the executor's place decides."""
import numpy as np
import paddle.fluid as fluid

ids = fluid.data("ids", [None, 1], "int64")
rows = fluid.embedding(ids, [4, 2], is_sparse=True, param_attr=fluid.initializer.Constant(0.5))
loss = fluid.layers.mean(fluid.layers.square(rows))
fluid.optimizer.AdamOptimizer(0.1).minimize(loss)

# This makes the migrated graph what it is on a machine whose default device is a GPU.
for op in fluid.default_main_program().global_block().ops:
    if any("is_on_cpu" in name for name in op.output_arg_names):
        op._set_attr("value", 0.0)
        op._set_attr("str_value", "0.0")

exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for step in range(3):
    print("OUT loss", exe.run(feed={"ids": np.array([[0], [step]])}, fetch_list=[loss])[0][0])
