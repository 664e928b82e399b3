"""Runs each script named in the arguments in a fork of one process, since importing Paddle takes seconds."""

import os
import runpy
import sys
import traceback

import paddle  # noqa: F401

for script in sys.argv[1:]:
    if os.fork() == 0:
        os.chdir(os.path.dirname(script))
        sys.argv, sys.path[0] = [script], os.getcwd()
        with open("printed.txt", "w") as sys.stdout:
            try:
                runpy.run_path(script, run_name="__main__")
            except BaseException:
                traceback.print_exc(file=sys.stdout)
        os._exit(0)
    os.wait()
