"""Resumes schedules that 1.8.5 saved, exports a traced layer, and runs that as a static program."""
import paddle.fluid as fluid
from network import ROWS, train

for kind in ("plateau", "steps"):
    with fluid.dygraph.guard():
        net = train(kind, resume=True)

with fluid.dygraph.guard():
    net.eval()
    _, traced = fluid.dygraph.TracedLayer.trace(net, [fluid.dygraph.to_variable(ROWS)])
    traced.save_inference_model("exported", fetch=[0])

executor = fluid.Executor(fluid.CPUPlace())
program, feeds, fetches = fluid.io.load_inference_model("exported", executor)
print("OUT exported", executor.run(program, {feeds[0]: ROWS[:2]}, fetches)[0].tolist())
