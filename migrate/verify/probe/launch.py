"""The child's entry point: `python launch.py FOLDER`, with the job as one line on stdin.

Paddle is imported before the job is read, so that the second side gets ready while the first runs.
"""

import ctypes
import faulthandler
import importlib
import importlib.util
import json
import os
import signal
import sys


def main(folder: str) -> None:
    # The script must not import the probe's modules in place of its own.
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(here)]
    spec = importlib.util.spec_from_file_location("paddle_migrate_probe", os.path.join(here, "__init__.py"))
    assert spec
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    probe = importlib.import_module(spec.name + ".main")

    # After the import, in which Paddle installs signal handlers of its own.
    stacks = os.open(os.path.join(folder, "stacks"), os.O_WRONLY | os.O_CREAT)
    faulthandler.enable(stacks)
    faulthandler.register(signal.SIGUSR1, stacks)
    # Paddle's C++ calls exit(255) on some errors. The probe itself always leaves by os._exit.
    at_exit = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: faulthandler.dump_traceback(stacks))
    ctypes.CDLL(None)["__cxa_atexit"](at_exit, None, None)
    try:
        probe.run(probe.Job(**json.loads(sys.stdin.readline())))
    except BaseException:
        sys.excepthook(*sys.exc_info())
        sys.stderr.flush()
        os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(*sys.argv[1:])
