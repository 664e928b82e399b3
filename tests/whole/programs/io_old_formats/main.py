"""Every format that 1.8.5 wrote, through every way to read it."""
import paddle.fluid as fluid
from paddle.fluid.core import AnalysisConfig, PaddleTensor, create_paddle_predictor

import net

out, loss, area = net.build()
program, exe = fluid.default_main_program(), fluid.Executor(fluid.CPUPlace())


def resume(label, load):
    exe.run(fluid.default_startup_program())
    load()
    results = [exe.run(feed=net.batch(step), fetch_list=[loss, area]) for step in (2, 3)]
    print("OUT", label, [float(value[0]) for pair in results for value in pair])


resume("pickled", lambda: fluid.load(program, "saved/pickled", exe))
resume("pickled_state", lambda: fluid.io.set_program_state(program, fluid.io.load_program_state("saved/pickled")))
resume("combined", lambda: fluid.io.load_persistables(exe, "saved", filename="combined"))
resume("combined_by_load", lambda: fluid.load(program, "saved/combined", exe, fluid.io.get_program_persistable_vars(program)))
loss.persistable = True
resume("folder", lambda: fluid.io.load_persistables(exe, "saved/folder"))
resume("folder_by_load", lambda: fluid.load(program, "saved/folder", exe))
resume("folder_state", lambda: fluid.io.set_program_state(program, fluid.io.load_program_state("saved/folder")))

rows = net.batch(9)["x"][:2]
with fluid.scope_guard(fluid.Scope()):
    served, feeds, targets = fluid.io.load_inference_model("saved/one", exe, "net", "weights")
    print("OUT served", exe.run(served, feed={feeds[0]: rows}, fetch_list=targets)[0].tolist())
for config in (AnalysisConfig("saved/many"), AnalysisConfig("saved/one/net", "saved/one/weights")):
    config.disable_gpu()
    print("OUT predicted", create_paddle_predictor(config).run([PaddleTensor(rows)])[0].as_ndarray().tolist())
