"""Runs programs inside one Paddle: a line of JSON in, a line out. Each gets a fork, so none sees another."""

import json
import os
import signal
import sys
import traceback
import types

import numpy as np
import paddle  # noqa: F401


def run(source, helpers):
    module = sys.modules["fluid_compat"] = types.ModuleType("fluid_compat")
    exec(compile(helpers, "fluid_compat.py", "exec"), vars(module))
    names = {"__name__": "__main__"}
    exec(compile(source, "main.py", "exec"), names)
    # A missing gradient is None, which only its type tells from a number.
    arrays = (np.zeros(0, object) if result is None else np.asarray(result) for result in names["results"])
    return [[str(a.dtype), a.shape, a.ravel().tolist()] for a in arrays]


def run_forked(job):
    reading, writing = os.pipe()
    if not (child := os.fork()):
        signal.alarm(120)
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        try:
            answer = {"results": run(**job)}
        except BaseException:
            answer = {"error": traceback.format_exc()}
        with open(writing, "w") as pipe:
            json.dump(answer, pipe)
        os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    return answer or json.dumps({"error": "the process died"})


if __name__ == "__main__":
    for line in sys.stdin:
        print(run_forked(json.loads(line)), flush=True)
