"""A slot is fetched by the name that it has in another program, and a compiled program ignores its feed."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def network(name):
    reader = layers.py_reader(4, [[-1, 4], [-1, 1]], ["float32", "float32"], name=name)
    x, y = layers.read_file(reader)
    return reader, y, layers.fc(x, 1, param_attr=fixed("a", 4, 1))


train, test, startup = fluid.Program(), fluid.Program(), fluid.Program()
with fluid.program_guard(train, startup), fluid.unique_name.guard():
    reader, _, _ = network("train")
with fluid.program_guard(test, startup), fluid.unique_name.guard():
    _, y, out = network("test")
exe = fluid.Executor(fluid.CPUPlace())
exe.run(startup)
reader.decorate_tensor_provider(lambda: ([feed["x"], feed["y"]] for feed in batches()))
reader.start()
compiled = fluid.CompiledProgram(train).with_data_parallel()
for _ in range(3):
    show("slot", *exe.run(compiled, train, fetch_list=[y.name, out.name]))
