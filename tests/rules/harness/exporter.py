"""Puts the helpers that migrated cases call through paddle.jit.save: `exporter.py OUT FILE...`.

The cases run eagerly, static ones too. A helper function or layer that then gives tensors for tensors is one
that a Layer can call, and its first such call is exported, loaded and run again.
"""

import importlib
import inspect
import json
import os
import signal
import sys
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import paddle
from paddle.utils import flatten, map_structure

# They train, export or make variables of a program, which a forward does not.
NOT_FOR_LAYERS = {"auc", "conv2d_transpose", "grad", "minimize", "minimize_all", "rate_in_shape_one", "trace"}


def tensors_in(value):
    return [item for item in flatten(value) if paddle.is_tensor(item)]


class Caller(paddle.nn.Layer):
    """Makes one call, with the inputs of the export in place of its tensors."""

    def __init__(self, callee, arguments):
        super().__init__()
        self.callee = callee
        self.arguments = map_structure(lambda x: ... if paddle.is_tensor(x) else x, arguments)

    def forward(self, inputs):
        args, kwargs = with_inputs(self.arguments, inputs)
        # An export must use each input, also one that only gives its shape.
        return tensors_in(self.callee(*args, **kwargs)) + [paddle.assign(x) for x in inputs]


@paddle.jit.not_to_static
def with_inputs(arguments, inputs):
    remaining = iter(inputs)
    return map_structure(lambda x: next(remaining) if x is ... else x, arguments)


def export(callee, arguments):
    inputs, caller = [x.detach() for x in tensors_in(arguments)], Caller(callee, arguments)
    caller.eval()
    expected = caller(inputs)
    is_random = any(
        not np.array_equal(a, b, equal_nan=True) for a, b in zip(expected, caller(inputs), strict=True)
    )
    specs = [paddle.static.InputSpec(x.shape, x.dtype, f"input_{index}") for index, x in enumerate(inputs)]
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(caller, f"{folder}/model", [specs])
        found = flatten(paddle.jit.load(f"{folder}/model")(*inputs))
    for before, after in zip(expected, found, strict=True) if not is_random else ():
        np.testing.assert_allclose(after.numpy(), before.numpy(), rtol=1e-4, atol=1e-5)


def in_a_fork(action, *arguments):
    if not (child := os.fork()):
        signal.alarm(300)
        with suppress(BaseException):
            action(*arguments)
        os._exit(0)
    os.waitpid(child, 0)


def record(report, callee, arguments):
    report.write_text("it crashed")
    try:
        export(callee, arguments)
        report.write_text("")
    except Exception as error:
        # A static-graph layer makes its parameters when it is called, so no forward can hold it.
        if "was created in the decorated function" in str(error):
            report.unlink()
        else:
            report.write_text(traceback.format_exc()[-1500:])


def run_topic(file, reports):
    sys.path.insert(0, str(file.parent))
    helpers, calls = importlib.import_module("fluid_compat"), {}

    def note(name, callee, args, kwargs, result):
        given = tensors_in([list(args), kwargs])
        if (
            given
            and any(all(x is not y for y in given) for x in tensors_in(result))
            and paddle.in_dynamic_mode()
        ):
            calls.setdefault(name, (callee, [list(args), kwargs]))
        return result

    def watched(name, function):
        return lambda *args, **kwargs: note(name, function, args, kwargs, function(*args, **kwargs))

    def watched_layer(layer, *args, **kwargs):
        result = call_layer(layer, *args, **kwargs)
        is_helper = type(layer).__module__ == "fluid_compat"
        return note(type(layer).__name__, layer, args, kwargs, result) if is_helper else result

    helpers.in_static_mode = lambda function: function
    topic = importlib.import_module(file.stem)
    functions = {
        name: watched(name, function) for name, function in inspect.getmembers(helpers, inspect.isfunction)
    }
    topic.fluid_compat = SimpleNamespace(**{**vars(helpers), **functions})
    call_layer, paddle.nn.Layer._dygraph_call_func = paddle.nn.Layer._dygraph_call_func, watched_layer
    call_directly, paddle.nn.Layer.__call__ = paddle.nn.Layer.__call__, watched_layer
    for name in [name for name in vars(topic) if name.startswith("case_")]:
        with suppress(Exception):  # A static case may not get far.
            getattr(topic, name)()
        paddle.disable_static()
    paddle.nn.Layer._dygraph_call_func, paddle.nn.Layer.__call__ = call_layer, call_directly
    paddle.jit.enable_to_static(True)
    for name, (callee, arguments) in calls.items():
        if name not in NOT_FOR_LAYERS and not (reports / name).exists():
            record(reports / name, callee, arguments)


if __name__ == "__main__":
    out, *files = map(Path, sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        for file in files:
            in_a_fork(run_topic, file, Path(scratch))
        out.write_text(json.dumps({report.name: report.read_text() for report in Path(scratch).iterdir()}))
