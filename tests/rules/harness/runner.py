"""Runs cases inside one Paddle, each in a forked process: `runner.py OUT FILE:CASE...`.

A case returns anything nested. Variables in it are computed in the default program, with seeded
inputs and weights, along with their gradients; a program that holds an optimizer runs several steps.
"""

import importlib
import os
import pickle
import signal
import sys
import tempfile
import traceback
from pathlib import Path

import numpy as np
import paddle
from given import FEEDS, IS_OLD, base, generator

BATCH = 4
OPTIMIZE_ROLE = 2
STARTS = ("value", "min", "max", "mean", "std", "fp32_values")


def flattened(value, path="result"):
    if isinstance(value, dict):
        return {k: v for key in value for k, v in flattened(value[key], f"{path}[{key!r}]").items()}
    if isinstance(value, (list, tuple)) and value:
        return flattened(dict(enumerate(value)), path)
    return {path: value}


def plain(value):
    """As something that any NumPy can unpickle."""
    if hasattr(value, "recursive_sequence_lengths"):
        return {**plain(np.array(value)), "lengths": value.recursive_sequence_lengths()}
    if hasattr(value, "numpy"):
        value = value.numpy()
    if isinstance(value, (np.ndarray, np.generic)):
        return {"dtype": value.dtype.name, "shape": list(value.shape), "values": value.ravel().tolist()}
    return {"values": [value]}


def seeded(name, shape, dtype):
    shape = [BATCH if size < 0 else size for size in shape]
    if "float" in dtype:
        return generator(name).uniform(-1, 1, shape).astype(dtype)
    return generator(name).randint(0, 2 if dtype == "bool" else 4, shape).astype(dtype)


def dtype_of(variable):
    return base.data_feeder.convert_dtype(variable.dtype)


def describe_parameters(program):
    found = {}
    writers = {n: op for op in base.default_startup_program().global_block().ops for n in op.output_arg_names}
    for parameter in program.global_block().all_parameters():
        op = writers[parameter.name]
        numbers = np.hstack([[], *(op.attr(key) for key in STARTS if op.has_attr(key))])
        found[f"{parameter.name} starts as"] = plain(op.type.rstrip("2"))
        found[f"{parameter.name} starts from"] = plain(numbers)
        found[f"{parameter.name} is"] = plain(f"{list(parameter.shape)}, trainable: {parameter.trainable}")
    return found


def add_gradients(outputs, sources):
    ops = base.layers if IS_OLD else paddle
    total = base.layers.reduce_sum if IS_OLD else paddle.sum
    terms = [
        total(ops.sin(ops.scale(ops.cast(output, "float32"), 0.3, 0.1 * index)))
        for index, output in enumerate(outputs)
        if "float" in dtype_of(output) and not output.stop_gradient
    ]
    if terms and sources:
        base.backward.append_backward(sum(terms[1:], terms[0]))
    block = base.default_main_program().global_block()
    return {f"gradient of {v.name}": block.vars.get(f"{v.name}@GRAD") for v in sources}


def run_graph(variables, options):
    program, scope = base.default_main_program(), base.global_scope()
    found = describe_parameters(program)
    found.update({f"{key} is declared": {"declared": list(v.shape)} for key, v in variables.items()})
    parameters = program.global_block().all_parameters()
    inputs = [v for v in program.global_block().vars.values() if v.is_data]
    feeds = {
        v.name: FEEDS[v.name] if v.name in FEEDS else seeded(v.name, v.shape, dtype_of(v)) for v in inputs
    }
    trains = any(op.attr("op_role") & OPTIMIZE_ROLE for op in program.global_block().ops)
    gradients = {}
    if options.get("for_test"):
        program = program.clone(for_test=True)
    elif options.get("gradients", True) and not trains and not options.get("random"):
        gradients = add_gradients(variables.values(), [v for v in inputs + parameters if not v.stop_gradient])
    fetches = {**variables, **{key: v for key, v in gradients.items() if v is not None}}
    executor = base.Executor(base.CPUPlace())
    executor.run(base.default_startup_program())
    for parameter in parameters:
        value = seeded(parameter.name, parameter.shape, dtype_of(parameter))
        value = value if parameter.trainable else np.abs(value)  # It may be a variance.
        scope.find_var(parameter.name).get_tensor().set(value, base.CPUPlace())
    for step in range(options.get("steps", 4 if trains else 1)):
        names = [v.name for v in fetches.values()]
        values = executor.run(program, feed=feeds, fetch_list=names, return_numpy=False)
        for index, key in enumerate(fetches):
            value = np.array(values[index]) if key in gradients else values[index]
            if key not in gradients or value.any():  # No gradient is the same as one of zeros.
                found[f"{key} in step {step}"] = plain(value)
    for parameter in parameters:
        found[f"{parameter.name} ends as"] = plain(np.array(scope.find_var(parameter.name).get_tensor()))
    return found


def watch(file):
    """Gathers what runs from now on: the lines of the 1.x file, and the helpers of the migrated one."""
    ran = set()

    def trace(frame, event, _):
        if IS_OLD and frame.f_code.co_filename == str(file):
            ran.add(frame.f_lineno)
            return trace
        if frame.f_code.co_filename.endswith("fluid_compat.py"):
            ran.add(frame.f_code.co_name)
        return None

    sys.settrace(trace)
    return ran


def run_case(file, name):
    ran = watch(file)
    sys.path.insert(0, str(file.parent))
    if not IS_OLD and not file.stem.startswith("dygraph"):
        paddle.enable_static()
    case = getattr(importlib.import_module(file.stem), name)
    options = getattr(case, "options", {})
    results = flattened(case())
    variables = {
        key: value for key, value in results.items() if type(value).__name__ in ("Variable", "Parameter")
    }
    found = {key: plain(value) for key, value in results.items() if key not in variables}
    found.update(run_graph(variables, options) if variables else {})
    return {"options": options, "found": found, "ran": ran}


def run_forked(file, name):
    with tempfile.TemporaryDirectory() as scratch:
        report, log = Path(scratch, ".report"), Path(scratch, ".log")
        child = os.fork()  # It also runs on Python 3.7, for Paddle 1.6.
        if not child:
            signal.alarm(120)
            os.chdir(scratch)
            descriptor = os.open(log, os.O_WRONLY | os.O_CREAT)
            os.dup2(descriptor, 1)
            os.dup2(descriptor, 2)
            try:
                report.write_bytes(pickle.dumps(run_case(file, name)))
            except BaseException:
                traceback.print_exc()
            sys.stderr.flush()
            os._exit(0)
        _, status = os.waitpid(child, 0)
        if report.exists():
            return pickle.loads(report.read_bytes())
        return {"error": f"{log.read_text(errors='replace')[-20000:]}\nstatus {status}"}


if __name__ == "__main__":
    jobs = [argument.rsplit(":", 1) for argument in sys.argv[2:]]
    reports = {(Path(file).stem, name): run_forked(Path(file), name) for file, name in jobs}
    Path(sys.argv[1]).write_bytes(pickle.dumps(reports))
