"""Optimizers, models and distributions whose results changed after 2.4. Recorded on 2.4.2."""

import importlib
import random

import numpy as np
import paddle
import paddle.optimizer as optim
from given import builds_a_graph, floats, hidden
from paddle import fluid, nn
from paddle.distribution import Categorical, Normal
from paddle.optimizer import Adadelta


def _linear():
    return nn.Linear(3, 2, weight_attr=nn.initializer.Assign(np.arange(6).reshape(3, 2) / 6))


def _trained(layer, optimizer):
    x = floats(4, 3).detach()
    for _ in range(3):
        layer(x).square().sum().backward()
        optimizer.step()
        optimizer.clear_grad()
    return layer.weight.numpy(), layer.bias.numpy(), paddle.sum(layer.bias).numpy()[0]


def case_adadelta_ignores_its_rate():
    layer = _linear()
    return _trained(layer, paddle.optimizer.Adadelta(parameters=layer.parameters(), weight_decay=0.1))


def case_adadelta_with_groups():
    layer, kinds = _linear(), {"slow": Adadelta}
    groups = [{"params": [layer.weight], "epsilon": 0.01}, {"params": [layer.bias], "rho": 0.5}]
    return _trained(layer, kinds["slow"](paddle.optimizer.lr.StepDecay(0.1, 1), parameters=groups))


def case_lamb_adapts_what_it_does_not_decay():
    layer = _linear()
    return _trained(
        layer,
        paddle.optimizer.Lamb(
            0.1, parameters=layer.parameters(), exclude_from_weight_decay_fn=lambda _: True
        ),
    )


def case_the_losses_of_a_model():
    layer = _linear()
    model = paddle.Model(layer)
    optimizer = paddle.optimizer.SGD(0.1, parameters=layer.parameters())
    model.prepare(optimizer, nn.CrossEntropyLoss(), paddle.metric.Accuracy())
    x, labels = np.eye(3, dtype="float32"), np.array([[0], [1], [1]])
    losses, _ = model.train_batch([x], [labels])
    return losses[0], model.eval_batch([x], [labels])[0][0]


@paddle.jit.to_static
def _jittered(x):
    return x * random.random()


@builds_a_graph
def case_to_static_builds_one_program():
    random.seed(0)
    x = floats(2, 3).detach()
    layer = paddle.jit.to_static(_linear(), input_spec=[paddle.static.InputSpec([None, 3])])
    return _jittered(x), _jittered(x), np.array(len(layer.forward.main_program.blocks))


def case_distributions_of_one_number():
    out = paddle.exp(floats(2)).detach()
    entropies = [Categorical(out * step).entropy() for step in (1, 2)]
    return paddle.stack(entropies), Normal(out[0], out[1]).sample([1]) * 0


def _dropped(x):
    return fluid.layers.dropout(x, 0.5, dropout_implementation="upscale_in_train")


def case_dropout_goes_on_without_gradients():
    layer, ones = _linear(), paddle.ones([2, 100])
    layer.eval()
    quiet = _dropped(ones)
    layer.train()
    with paddle.no_grad():
        return quiet, np.unique(_dropped(ones).numpy())


def case_optimizers_by_name():
    found = []
    for name, settings in hidden({"Adadelta": {}, "Lamb": {"lamb_weight_decay": 0.0}, "SGD": {}}).items():
        for kind in (getattr(paddle.optimizer, name), paddle.optimizer.__dict__[name]):
            layer = _linear()
            found.append(_trained(layer, kind(0.1, parameters=layer.parameters(), **settings)))
    return found


class _Undecayed(paddle.optimizer.Lamb):
    def __init__(self, parameters):
        paddle.optimizer.Lamb.__init__(self, 0.1, 0.0, parameters=parameters)


def case_a_subclass_of_lamb():
    layer = _linear()
    plain = paddle.optimizer.Lamb(parameters=layer.parameters())
    return _trained(layer, _Undecayed(layer.parameters())), isinstance(plain, (paddle.optimizer.Lamb, str))


def case_slices_of_parameters_stay_behind():
    layer = _linear()
    optimizer, weight = paddle.optimizer.SGD(0.1, parameters=layer.parameters()), layer.weight
    rows, row = weight[1:], weight[1:][0]
    firsts = [parameter[:1] for parameter in layer.parameters()]
    same = layer.parameters()[0]
    layer(floats(4, 3)).sum().backward()
    optimizer.step()
    return rows.numpy(), row.numpy(), [first.numpy() for first in firsts], same.numpy()


def case_the_rate_as_a_tensor():
    layer = _linear()
    optimizer = paddle.optimizer.SGD(0.1, parameters=layer.parameters())
    _trained(layer, optimizer)
    return optimizer._global_learning_rate().numpy()


def case_an_average_over_the_edge():
    return fluid.dygraph.Pool2D(2, "avg", 2, ceil_mode=True, exclusive=False)(floats(1, 1, 5, 5))


def case_integers_of_fluid():
    x = fluid.dygraph.to_variable(np.array([-7, 7]))
    return x // 2, fluid.layers.elementwise_mod(x, paddle.to_tensor([2, -2]))


def _look_up(module, name):
    return getattr(module, name)


def case_optimizers_that_are_searched_for():
    name, layer = hidden("Adadelta"), _linear()
    kinds = [
        eval("paddle.optimizer." + name),
        eval(f"optim.{name}"),
        vars(optim)[name],
        optim.__dict__.get(name),
        _look_up(optim, name),
        getattr(importlib.import_module("paddle.optimizer"), name),
        eval(name),
        globals()[name],
        {kind.__name__: kind for kind in [optim.Adadelta]}[name],
    ]
    made = eval(f"optim.{name}(0.1, parameters=layer.parameters())")
    return _trained(layer, made), [
        _trained(layer, kind(0.1, parameters=layer.parameters())) for kind in kinds
    ]


class _Contrast(nn.Layer):
    def __init__(self, margin, temperature=0.5):
        super().__init__()
        self.register_buffer("steps", paddle.to_tensor(0))
        self.register_buffer("margin", paddle.to_tensor(margin))
        self.register_buffer("window", paddle.to_tensor(np.ones(2, "float32")))
        scale = paddle.log(paddle.to_tensor(1 / temperature))
        self.scale = self.create_parameter(scale.shape, default_initializer=nn.initializer.Constant(2.0))
        self.whole = nn.utils.weight_norm(_linear(), dim=None)


def case_single_numbers_fit_an_old_checkpoint():
    layer = hidden(_Contrast)(0.1)
    layer.set_state_dict({key: np.full([1], 3, "float32") for key in ("margin", "scale", "whole.weight_g")})
    optimizer = paddle.optimizer.SGD(0.01, parameters=layer.whole.parameters())
    return _trained(layer.whole, optimizer), {key: value.numpy() for key, value in layer.state_dict().items()}


def case_ignored_labels_leave_memory_whole():
    scores, weight = floats(64, 3), floats(3, low=0.5).detach()
    labels = paddle.arange(64) % 3
    for _ in range(200):
        loss = nn.NLLLoss(weight, ignore_index=0)(scores, labels)
        total = nn.functional.nll_loss(scores, labels, None, 1, "sum")
    (loss + total).backward()
    nothing = nn.functional.nll_loss(scores[:1], labels[:1], ignore_index=0)
    return loss.numpy()[0], total.numpy()[0], nothing.numpy()[0], scores.grad


def case_a_loaded_layer_is_fine_tuned():
    paddle.jit.save(_linear(), "saved", [paddle.static.InputSpec([None, 3])])
    layer = paddle.jit.load("saved")
    layer.train()
    optimizer, x = paddle.optimizer.SGD(0.01, parameters=layer.parameters()), floats(4, 3).detach()
    for _ in range(2):
        layer(x).square().sum().backward()
        optimizer.step()
        optimizer.clear_grad()
    layer.eval()
    return layer(x).numpy()


def case_a_loaded_layer_is_fine_tuned_by_a_model():
    paddle.jit.save(_linear(), "saved", [paddle.static.InputSpec([None, 3])])
    layer, x = paddle.jit.load("saved"), floats(4, 3).numpy()
    goal, model = layer(paddle.to_tensor(x)).numpy() + 1, paddle.Model(layer)
    model.prepare(paddle.optimizer.SGD(0.01, parameters=layer.parameters()), nn.MSELoss())
    return [model.train_batch([x], [goal]) for _ in range(2)]
