"""Settings and results in objects that are more than a `__dict__`, and the gradient for a single input."""

import types

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, show, started


class Settings:
    __slots__ = ("hidden", "unset", "width")


def first(x, settings):
    settings.hidden = layers.fc(x, settings.width)


def second(settings, options):
    options.loss = layers.mean(layers.square(settings.hidden * options.factor))


settings, options = Settings(), types.SimpleNamespace(factor=2.0)
settings.width = 3
x = layers.data("x", [4], stop_gradient=False)
first(x, settings)
second(settings, options)
gradient = fluid.backward.calc_gradient(options.loss, x)
exe = started(fluid.Executor(fluid.CPUPlace()))
for batch in batches():
    settings.width, options.factor = 5, 7.0
    show("loss", *exe.run(feed={"x": batch["x"]}, fetch_list=[options.loss, gradient]))
