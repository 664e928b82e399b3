"""What a notebook's cells have that a script lacks."""

from __future__ import annotations

import ast
import builtins
import functools
import importlib
import sys
from typing import Any


@functools.lru_cache(maxsize=None)
def _shell() -> Any:
    """It shares the script's globals, which `%run` fills and `!cp $name` reads."""
    config = importlib.import_module("traitlets.config").Config({"HistoryManager": {"enabled": False}})
    kind = importlib.import_module("IPython.core.interactiveshell").InteractiveShell
    shell = kind.instance(config=config, user_module=sys.modules["__main__"])
    shell.system = shell.system_raw
    return shell


def install() -> None:
    vars(builtins).update(get_ipython=_shell, display=lambda *values, **_: print(*values))
    sys.path.insert(0, "")


def put_futures_first(tree: ast.Module) -> None:
    """Any cell may start with `from __future__`."""
    tree.body.sort(key=lambda statement: getattr(statement, "module", None) != "__future__")
