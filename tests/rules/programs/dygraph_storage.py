import os

import numpy as np
import paddle.fluid as fluid
from given import floats, hidden
from paddle.fluid import dygraph, layers


class Net(dygraph.Layer):
    def __init__(self):
        super().__init__()
        self.line = dygraph.Linear(3, 2, fluid.initializer.Constant(0.3))
        self.norm = dygraph.BatchNorm(2)

    def forward(self, x):
        y = self.line(x)
        return self.norm(y), y * 2


def train(model, optimizer):
    for step in range(3):
        x = dygraph.to_variable(np.sin(np.arange(12, dtype="float32") + step).reshape(4, 3))
        loss = layers.mean(layers.square(model(x)[1] - 1))
        loss.backward()
        optimizer.minimize(loss)
        model.clear_gradients()


def resumed(make_schedule):
    with dygraph.guard():
        model = Net()
        optimizer = fluid.optimizer.Momentum(make_schedule(), 0.9, model.parameters())
        train(model, optimizer)
        fluid.save_dygraph(model.state_dict(), "run/last")
        fluid.save_dygraph(optimizer.state_dict(), os.path.join("run", "last"))
    with dygraph.guard():
        model = Net()
        optimizer = fluid.optimizer.Momentum(make_schedule(), 0.9, model.parameters())
        weights, moments = fluid.load_dygraph("run/last.pdparams")
        model.load_dict(weights)
        optimizer.set_dict(moments)
        train(model, optimizer)
        steps = moments.get("global_step"), optimizer.state_dict().get("global_step")
        return model.parameters(), sorted(os.listdir("run")), sorted(weights), weights["line.bias"], steps


def case_resume():
    return (
        resumed(lambda: layers.noam_decay(400, 2)),
        resumed(lambda: layers.exponential_decay(0.1, 1, 0.5)),
        resumed(lambda: dygraph.StepDecay(0.1, 1)),
    )


def case_state_whose_kind_is_out_of_sight():
    with dygraph.guard():
        model = Net()
        optimizer = fluid.optimizer.Adam(0.1, parameter_list=model.parameters())
        train(model, optimizer)
        for state in (model.state_dict(), optimizer.state_dict()):
            dygraph.save_dygraph(hidden(state), "both")
        dygraph.save_dygraph(model.state_dict(), "weights")
        weights, moments = dygraph.load_dygraph("weights", keep_name_table=True)
        return weights["StructuredToParameterName@@"], moments, sorted(dygraph.load_dygraph("both")[0])


def case_weights_of_a_static_program():
    """Each file is what save_persistables writes for a float32 vector."""
    os.mkdir("pretrained")
    for name, values in {"scale": [2, 3], "shift": [4, 5]}.items():
        with open(os.path.join("pretrained", name), "wb") as file:
            file.write(bytes(16) + bytes([4, 0, 0, 0, 8, 5, 16, 2]) + np.array(values, "float32").tobytes())
    state = fluid.io.load_program_state("pretrained")
    with dygraph.guard():
        norm = dygraph.LayerNorm(2, param_attr="scale", bias_attr="shift")
        norm.set_dict(state, use_structured_name=False)
        return state, norm.parameters()


def fails(action):
    try:
        action()
    except (RuntimeError, AssertionError, ValueError):
        return True
    return False


def case_what_is_missing_raises():
    with dygraph.guard():
        model = Net()
        state = {key: value.numpy() for key, value in model.state_dict().items()}
        by_name = {parameter.name: parameter.numpy() + 1 for parameter in model.parameters()}
        return (
            fails(lambda: model.set_dict({"line.weight": state["line.weight"]})),
            fails(lambda: model.set_dict({**state, "line.bias": np.zeros(3, "float32")})),
            fails(lambda: model.set_dict({**state, "more": np.zeros(3)}, include_sublayers=True)),
            fails(lambda: model.set_dict(by_name, use_structured_name=False)),
            fails(lambda: fluid.load_dygraph("nothing")),
            model.parameters(),
        )


@dygraph.declarative
def folded(x):
    if layers.reduce_sum(x) > 0:
        y = x * 2
    else:
        y = x - 1
    return y


def shifted(x):
    return x + 1


def case_declarative():
    with dygraph.guard():
        translator, array = dygraph.ProgramTranslator(), np.ones(2, "float32")
        found = [
            folded(floats(3, low=0.1)),
            folded(floats(3, high=-0.1)),
            dygraph.declarative(shifted)(array),
        ]
        found.append(translator.get_output(shifted, array))
        translator.enable(False)
        return found, folded(floats(3, low=0.1))


def case_traced_layer():
    with dygraph.guard():
        model = Net()
        model.eval()
        results, traced = dygraph.TracedLayer.trace(model, [floats(4, 3)])
        traced.save_inference_model("exported", feed=[0], fetch=[1])
        return results, traced([floats(2, 3)]), os.path.isdir("exported")
