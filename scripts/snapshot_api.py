"""Print the installed Paddle's names, aliases, signatures and operators as JSON.

It runs inside a Paddle runtime, so it keeps to Python 3.8. generate_signatures.py calls it.
"""

from __future__ import annotations

import ast
import contextlib
import importlib
import inspect
import json
import pkgutil
import re
import sys
from typing import Any

import paddle

# The 2.x namespaces that rules may name, and the classes whose methods they may name.
NEW_MODULES = """
    paddle paddle.amp paddle.base paddle.base.core paddle.base.data_feeder paddle.base.dygraph
    paddle.base.dygraph_utils paddle.base.executor paddle.base.framework paddle.base.io
    paddle.base.layer_helper paddle.base.layer_helper_base paddle.base.log_helper paddle.base.unique_name
    paddle.base.wrapped_decorator paddle.device paddle.device.cuda paddle.distributed paddle.distributed.fleet
    paddle.distributed.fleet.utils paddle.distributed.io paddle.distribution paddle.framework paddle.incubate
    paddle.incubate.layers paddle.incubate.optimizer paddle.inference paddle.io paddle.jit paddle.linalg
    paddle.metric paddle.nn paddle.nn.clip paddle.nn.functional paddle.nn.initializer paddle.nn.utils
    paddle.optimizer paddle.optimizer.lr paddle.profiler paddle.reader paddle.regularizer paddle.static
    paddle.static.amp paddle.static.io paddle.static.nn paddle.static.nn.control_flow
    paddle.static.quantization paddle.tensor paddle.utils paddle.utils.unique_name paddle.vision.ops
""".split()
NEW_CLASSES = {"paddle.base.io.DataLoader", "paddle.optimizer.Optimizer"}
PRIVATE_NEW_NAMES = {"_decay_step_counter", "_get_var", "_fetch_var"}
GPU_BUILD_ONLY = ["paddle.fluid.core.get_cuda_device_count"]
EVERY_OPERATOR = ("op_", "with_quant_attr")
# These objects are used as if they were modules.
FLEET = re.compile(r"paddle\.fluid\.incubate\..*\.fleet")
PLAIN_DATA = (bool, int, float, str, tuple, list, dict, set, type(None))


def old_modules() -> dict[str, Any]:
    for found in pkgutil.walk_packages(paddle.__path__, "paddle.", onerror=lambda name: None):
        if not {"tests", "dataset", "libs", "utils", "launch"} & set(found.name.split(".")[1:2]):
            with contextlib.suppress(Exception):
                importlib.import_module(found.name)
    kept = ("paddle.fluid", "paddle.compat")
    return {
        name: module
        for name, module in sys.modules.items()
        if (name == "paddle" or name.startswith(kept)) and not name.endswith(("_pb2", "avx", "avx.ops"))
    }


def signature_text(target: Any) -> str | None:
    """As written in a def, with `...` for a default that is no literal."""
    try:
        signature = inspect.signature(target)
    except (TypeError, ValueError):
        return None
    parts = []
    for parameter in signature.parameters.values():
        text = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        if parameter.kind is parameter.KEYWORD_ONLY and not any(part[0] == "*" for part in parts):
            parts.append("*")
        text += parameter.name
        if parameter.default is not parameter.empty:
            try:
                ast.literal_eval(repr(parameter.default))
                text += f"={parameter.default!r}"
            except (ValueError, SyntaxError):
                text += "=..."
        parts.append(text)
    return ", ".join(parts)


def belongs_to_paddle(value: Any) -> bool:
    if inspect.ismodule(value):
        return value.__name__.startswith("paddle")
    home = getattr(value, "__module__", None) or "paddle"
    return isinstance(value, PLAIN_DATA) or home.startswith(("paddle", "pybind", "decorator"))


def snapshot(modules: dict[str, Any], is_old: bool) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, module in modules.items():
        for member, value in vars(module).items():
            hidden = member.startswith("__" if is_old else "_") and member not in PRIVATE_NEW_NAMES
            if not hidden and belongs_to_paddle(value):
                values[f"{name}.{member}"] = value

    def preference(path: str) -> tuple[bool, bool, bool, int, str]:
        home, _, member = path.rpartition(".")
        listed = member in getattr(modules[home], "__all__", ())
        imported = not listed and getattr(values[path], "__module__", None) != home
        return not path.startswith("paddle.fluid."), not listed, imported, path.count("."), path

    # Each object goes by its shortest listed path; its other paths are aliases.
    names = {id(module): name for name, module in sorted(modules.items(), reverse=True)}
    aliases, signatures = {}, {}
    for path in sorted(values, key=preference):
        value = values[path]
        is_shared = path.startswith("paddle.fluid.") and not isinstance(value, PLAIN_DATA)
        own = names.setdefault(id(value), path) if is_shared else path
        if own != path:
            aliases[path] = own
        elif modules.get(path) is not value:
            signatures[path] = signature_text(value) if callable(value) else None
            remote = ".contrib." in path or ".incubate." in path or ".core." in path
            if inspect.isclass(value) and (path in NEW_CLASSES or (is_old and not remote)):
                for method, function in vars(value).items():
                    if method[0] != "_" and inspect.isroutine(function):
                        signatures[f"{path}.{method}"] = signature_text(getattr(value, method))
    if is_old:
        signatures.update(dict.fromkeys(GPU_BUILD_ONLY, ""))
        for path in filter(FLEET.fullmatch, [*signatures]):
            for member in (name for name in dir(values[path]) if name[0] != "_"):
                found = getattr(values[path], member)
                signatures[f"{path}.{member}"] = signature_text(found) if callable(found) else None
        types = paddle.fluid.core.VarDesc.VarType.__members__
        signatures.update(dict.fromkeys(f"paddle.fluid.core.VarDesc.VarType.{name}" for name in types))
    listed = {name: getattr(module, "__all__", None) if is_old else None for name, module in modules.items()}
    exports = {
        name: None if names is None else " ".join(sorted(set(names))) for name, names in listed.items()
    }
    return {"version": paddle.__version__, "modules": exports, "aliases": aliases, "signatures": signatures}


def operators(is_old: bool) -> dict[str, str]:
    """The names of each operator's inputs, outputs and attributes."""
    base, found = paddle.fluid if is_old else paddle.base, {}
    for proto in base.framework.get_all_op_protos():
        names = {part.name for part in (*proto.inputs, *proto.outputs, *proto.attrs)}
        names.update(() if is_old else base.core.get_op_extra_attrs(proto.type))
        found[proto.type] = " ".join(sorted(name for name in names if not name.startswith(EVERY_OPERATOR)))
    return found


def main() -> None:
    is_old = paddle.__version__.startswith("1.")
    with contextlib.redirect_stdout(sys.stderr):
        modules = old_modules() if is_old else {name: eval(name) for name in NEW_MODULES}
    print(json.dumps({**snapshot(modules, is_old), "operators": operators(is_old)}, indent=0, sort_keys=True))


if __name__ == "__main__":
    main()
