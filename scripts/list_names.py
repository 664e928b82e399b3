"""Print every name in every module of the installed Paddle 2.x as JSON, with the object that it stands for.

It runs inside a Paddle runtime, so it keeps to Python 3.8. snapshot_2_4.py compares two such lists.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import json
import pkgutil
import re
import sys
from pathlib import Path
from typing import Any

import paddle
from snapshot_api import PLAIN_DATA, belongs_to_paddle, signature_text

# Importing these starts programs or needs other hardware.
NOT_IMPORTED = {"tests", "libs", "launch", "__main__", "cinn", "cinn_config", "proto"}
# Modules that live inside the compiled core
COMPILED = ("core.eager", "core.eager.ops", "core.eager.ops.legacy")


def all_modules() -> dict[str, Any]:
    for found in pkgutil.walk_packages(paddle.__path__, "paddle.", onerror=lambda name: None):
        if NOT_IMPORTED.isdisjoint(found.name.split(".")):
            with contextlib.suppress(Exception):
                importlib.import_module(found.name)
    modules = {name: module for name, module in sys.modules.items() if name.split(".")[0] == "paddle"}
    base = "paddle.base" if hasattr(paddle, "base") else "paddle.fluid"
    modules.update({f"{base}.{name}": eval(f"{base}.{name}") for name in COMPILED})
    return {name: module for name, module in modules.items() if not name.endswith("_pb2")}


def describe(path: str, value: Any) -> dict[str, Any]:
    if inspect.ismodule(value):
        return {"module": value.__name__, "id": id(value)}
    is_data = isinstance(value, PLAIN_DATA)
    return {
        "id": path if is_data else id(value),
        "home": None if is_data else getattr(value, "__module__", None),
        "signature": signature_text(value) if callable(value) else None,
    }


def static_methods(path: str, value: Any) -> list[tuple[str, Any]]:
    """Those of the loader are called like a module's functions, and 2.5 dropped them."""
    members = vars(value) if path.endswith(".DataLoader") else {}
    return [(f"{path}.{name}", getattr(value, name)) for name in members if name.startswith("from_")]


def is_hidden(module: str) -> bool:
    """`paddle.amp.auto_cast` is a module, but as an attribute it is a function."""
    parent, _, name = module.rpartition(".")
    if parent not in sys.modules:
        return False
    return is_hidden(parent) or not inspect.ismodule(getattr(sys.modules[parent], name, paddle))


def raw_parameters() -> dict[str, list[str]]:
    """Python cannot see the parameters of `paddle._C_ops`, but the C++ header beside them has them."""
    header = Path(paddle.__file__).parent / "include/paddle/phi/api/include/api.h"
    declarations = re.findall(r"^PADDLE_API .*? (\w+)\((.*)\);", header.read_text(), re.MULTILINE)
    without_defaults = ((name, re.sub(r" = (\{.*?\}|[^,]*)", "", text)) for name, text in declarations)
    return {name: [part.split()[-1] for part in text.split(", ") if part] for name, text in without_defaults}


def main() -> None:
    loaded = [name for name in sys.modules if name.startswith("paddle")]
    with contextlib.redirect_stdout(sys.stderr):
        modules = all_modules()
    names = {name: describe(name, module) for name, module in modules.items()}
    for name, module in modules.items():
        for member, value in [*vars(module).items()]:
            maker = value.func if isinstance(value, functools.partial) else value
            if not member.startswith("__") and belongs_to_paddle(maker):
                is_public = member in getattr(module, "__all__", ())
                names[f"{name}.{member}"] = {**describe(f"{name}.{member}", value), "is_public": is_public}
                for path, method in static_methods(f"{name}.{member}", value):
                    names[path] = describe(path, method)
    for member in dir(paddle.Tensor):
        names[f"paddle.Tensor.{member}"] = describe(member, getattr(paddle.Tensor, member))
    hidden = [*filter(is_hidden, modules)]
    print(
        json.dumps({"names": names, "loaded": loaded, "hidden": hidden, "raw_parameters": raw_parameters()})
    )


if __name__ == "__main__":
    main()
