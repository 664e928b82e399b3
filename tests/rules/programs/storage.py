import os

import numpy as np
import paddle.fluid as fluid
from given import hidden
from paddle.fluid import layers
from paddle.fluid.core import AnalysisConfig, PaddleTensor, create_paddle_predictor

FEED = {"x": np.array([[1, 2, 3], [0, -1, 2]], "float32")}


class Model:
    """It has trained for a step."""

    def __init__(self):
        start = fluid.initializer.Constant(0.5)
        self.out = layers.fc(layers.dropout(fluid.data("x", [None, 3]), 0.0), 2, param_attr=start, act="tanh")
        self.loss = layers.mean(layers.square(self.out))
        fluid.optimizer.Momentum(0.1, 0.9).minimize(self.loss)
        self.program, self.executor = fluid.default_main_program(), fluid.Executor(fluid.CPUPlace())
        self.restart()
        self.losses()

    def restart(self):
        self.executor.run(fluid.default_startup_program())

    def losses(self):
        return [self.executor.run(feed=FEED, fetch_list=[self.loss]) for _ in range(2)]


def raises(action):
    try:
        action()
    except Exception:
        return True
    return False


def case_params():
    model = Model()
    fluid.io.save_params(model.executor, "saved")
    fluid.io.save_params(model.executor, "whole", model.program, filename="weights")
    seen = [sorted(os.listdir("saved"))]
    for folder, filename in (("saved", None), ("whole", "weights")):
        model.restart()
        fluid.io.load_params(model.executor, folder, filename=filename)
        seen.append(model.losses())
    os.remove("saved/fc_0.b_0")
    return seen, raises(lambda: fluid.io.load_params(model.executor, "saved"))


def case_vars():
    model = Model()
    fluid.io.save_vars(model.executor, "saved", predicate=fluid.io.is_persistable)
    model.restart()
    fluid.io.load_vars(
        model.executor, "saved", predicate=lambda v: fluid.io.is_parameter(v) and "w" in v.name
    )
    kinds = (
        fluid.io.get_program_parameter(model.program),
        fluid.io.get_program_persistable_vars(model.program),
        filter(fluid.io.is_belong_to_optimizer, model.program.list_vars()),
    )
    return sorted(os.listdir("saved")), model.losses(), [sorted(v.name for v in kind) for kind in kinds]


def case_save_and_load():
    model = Model()
    fluid.save(model.program, "saved/model")
    model.restart()
    fluid.load(model.program, "saved/model", model.executor)
    return sorted(os.listdir("saved")), model.losses()


def case_a_folder_loads_whole():
    model = Model()
    fluid.io.save_persistables(model.executor, "saved")
    model.restart()
    fluid.load(model.program, "saved", model.executor, var_list=model.program.all_parameters()[:1])
    return model.losses()


def case_program_state():
    model = Model()
    fluid.save(model.program, "model")
    model.restart()
    state = {name: np.atleast_1d(value) for name, value in fluid.io.load_program_state("model").items()}
    fluid.io.set_program_state(model.program, state)
    wrong = {"fc_0.b_0": np.ones(1, "float32")}
    return model.losses(), raises(lambda: fluid.io.set_program_state(model.program, wrong))


def served(loaded):
    program, feeds, targets = loaded
    return feeds, fluid.Executor(fluid.CPUPlace()).run(program, FEED, targets)


def case_inference_models():
    model = Model()
    executor = model.executor
    names = fluid.io.save_inference_model("many", "x", model.out, executor)
    fluid.io.save_inference_model("one", ["x"], [model.out], executor, model.program, "net", "weights")
    fluid.io.save_inference_model("bare", ["x"], [model.out], executor, program_only=True)
    with fluid.scope_guard(fluid.Scope()):
        many = served(fluid.io.load_inference_model("many", executor))
    with fluid.scope_guard(fluid.Scope()):
        one = served(fluid.io.load_inference_model("one", executor, "one/net", params_filename="weights"))
    files = [sorted(os.listdir(folder)) for folder in ("many", "one", "bare")]
    return names, many, one, files, raises(lambda: fluid.io.load_inference_model("bare", executor))


def case_feed_and_fetch_operators():
    y, program = fluid.data("x", [None, 3]) * 2, fluid.default_main_program()
    fluid.io.prepend_feed_ops(program, ["x"])
    fluid.io.append_fetch_ops(program, [y.name])
    return served((program, ["x"], [y]))


def exported(*names):
    model = Model()
    fluid.io.save_inference_model("model", ["x"], [model.out], model.executor, None, *names)
    config = AnalysisConfig(*[f"model/{name}" for name in names] or ["model"])
    config.disable_gpu()
    return config


def case_predictor_with_tensors():
    predictor = create_paddle_predictor(exported("net", "weights"))
    built = PaddleTensor()
    built.shape, built.dtype = [1, 3], fluid.core.PaddleDType.FLOAT32
    built.data = fluid.core.PaddleBuf([1.0, 0.0, 2.0])
    (first,), (second,) = predictor.run([PaddleTensor(FEED["x"])]), predictor.clone().run([built])
    return first.as_ndarray(), first.shape, second.data.float_data()


def case_predictor_uses_onednn_only_if_asked():
    grid = layers.transpose(layers.conv2d(fluid.data("grid", [None, 1, None, None]), 4, 1), [0, 2, 3, 1])
    sizes = layers.shape(grid)
    shape = layers.concat([sizes[0:1], sizes[1:2] * sizes[2:3], sizes[3:4]])
    rows = layers.reshape(grid, [1, -1, 4], actual_shape=shape)
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    fluid.io.save_inference_model("model", ["grid"], [rows], executor)
    plain = AnalysisConfig("model")
    asked = AnalysisConfig("model")
    asked.enable_mkldnn()
    (result,) = create_paddle_predictor(AnalysisConfig("model")).run(
        [PaddleTensor(np.ones((1, 1, 2, 3), "f"))]
    )
    return result.shape, asked.mkldnn_enabled(), plain.mkldnn_enabled()


def case_predictor_with_handles():
    config = exported()
    config.switch_use_feed_fetch_ops(False)
    predictor = hidden(create_paddle_predictor(config))
    predictor.get_input_tensor(predictor.get_input_names()[0]).copy_from_cpu(FEED["x"])
    predictor.zero_copy_run()
    return predictor.get_output_tensor(predictor.get_output_names()[0]).copy_to_cpu()


def case_results_that_are_marked_persistable():
    model = Model()
    model.loss.persistable = True
    model.losses()
    fluid.io.save_persistables(model.executor, "saved")
    model.restart()
    fluid.io.load_persistables(model.executor, "saved")
    os.remove("saved/fc_0.b_0_velocity_0")
    return model.losses(), raises(lambda: fluid.io.load_persistables(model.executor, "saved"))
