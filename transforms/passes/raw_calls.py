"""Direct calls of operators in code for 2.0 to 2.4, through `core.ops` and `paddle._C_ops`.

Until 2.3 these took their attributes as pairs of name and value, which 2.6 keeps in `_legacy_C_ops`.
"""

import ast
import re

from ..analysis.names import Reference
from ..engine.rewrite import Rewrite
from ..signatures import FLUID, LATE, NEW, is_legacy
from ..syntax.source import called_word
from .calls import leave

_LEGACY, _CURRENT = "paddle._legacy_C_ops", "paddle._C_ops"
_RAW = re.compile(
    r"paddle\.(?P<home>_C_ops|_legacy_C_ops|fluid\.core\.(eager\.)?ops(\.legacy)?)\.(?P<name>\w+)"
)
# A build without GPUs, which the snapshot is of, lacks these.
_FOR_GPUS = re.compile(r"fus(ed|ion)_.*|sync_batch_norm|c_\w+|dgc")
_ADVICE = "Call the public function that does its work."


def run(rewrite: Rewrite) -> None:
    if rewrite.project.versions.of(rewrite.module).release != "2.4":
        return
    for node, api in rewrite.project.names.paddle_names(rewrite.module).items():
        if node not in rewrite.claimed and _is_legacy_table(rewrite, node, api):
            rewrite.claim(node)
            rewrite.rename(node, _LEGACY)
        if node in rewrite.claimed or not (found := _RAW.fullmatch(api)) or found["name"] == "legacy":
            continue
        call = rewrite.source.call_of(node)
        name = found["name"].removeprefix("final_state_")
        is_current = name != found["name"] or found["home"] == "fluid.core.eager.ops"
        is_current |= found["home"] == "_C_ops" and not _takes_pairs(name, call)
        new, trouble = (_CURRENT, _changed(name)) if is_current else (_LEGACY, _changed_legacy(name))
        if trouble and is_legacy(api):
            leave(rewrite, Reference(node, api), f"{trouble}. {_ADVICE}")
        elif trouble:
            rewrite.todo(node, f"{trouble}. {_ADVICE}")
        elif f"{new}.{name}" != api:
            rewrite.claim(node)
            rewrite.rename(node, f"{new}.{name}")


def _is_legacy_table(rewrite: Rewrite, node: ast.expr, api: str) -> bool:
    """Whether it is the module itself, from which an operator is picked that takes pairs."""
    parents = rewrite.source.parents
    if api != _CURRENT or called_word(lookup := parents[node]) != "getattr":
        return api == f"{FLUID}.core.ops"
    holder = parents[lookup]
    uses = (
        rewrite.module.scopes.uses.get(holder.targets[0], []) if isinstance(holder, ast.Assign) else [lookup]
    )
    calls = filter(None, map(rewrite.source.call_of, uses))
    return any(len(_attributes(call)) > 1 or ast.Starred in map(type, call.args[1:]) for call in calls)


def _attributes(call: ast.Call | None) -> list[str]:
    """The names of `op(x, "scale", 2.0, "bias", 1.0)`."""
    values = [getattr(argument, "value", None) for argument in call.args] if call else []
    first = next((index for index, value in enumerate(values) if isinstance(value, str)), len(values))
    return [value for value in values[first:-1:2] if isinstance(value, str)]


def _takes_pairs(name: str, call: ast.Call | None) -> bool:
    old, new = LATE.raw_operators
    if name not in old:
        return name not in new or bool(_attributes(call))
    if call is None:
        return False
    if (NEW.operator(name) or set()).intersection(_attributes(call)):
        return True
    if call.args and isinstance(call.args[-1], ast.Starred):
        return True
    counts = {len(parameters.split()) for parameters in (old[name], new.get(name)) if parameters is not None}
    return bool(counts) and len(call.args) not in counts


def _changed(name: str) -> str | None:
    old, new = LATE.raw_operators
    if name not in new:
        return f"2.6 has no raw operator `{name}`"
    before, after = (old.get(name) or "").split(), (new[name] or "").split()
    # A parameter that has only another name is no change.
    has_moved = any(word in after and after.index(word) != index for index, word in enumerate(before))
    if before and after and (len(before) != len(after) or has_moved):
        return f"the raw operator `{name}` takes ({', '.join(after)}) in 2.6"
    return None


def _changed_legacy(name: str) -> str | None:
    if name not in LATE.legacy_operators and not _FOR_GPUS.fullmatch(name):
        return f"2.6 has no raw operator `{name}`"
    return None
