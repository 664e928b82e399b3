"""The values of a static 2.x program: tensors, fetched arrays, schedules, and what else an API made."""

import ast
import re

from ..analysis.inference import Inference
from ..analysis.modules import Module
from ..analysis.scopes import Binding
from ..analysis.values import ARRAY, UNKNOWN, Atom, Defined, Instance, Made, Many, Tensor, Value, one
from ..syntax.binder import keyword_value
from .operations import EXECUTORS, HELPER, Kind, kind_of

FETCHED = Made("fetched")
SCHEDULE = Made("schedule")


def maker_of(atom: Atom) -> str:
    """That of the API or the helper that made an object."""
    made = atom.api if isinstance(atom, Made) else ""
    return f"{HELPER}.{atom.node.name}" if isinstance(atom, Instance) else made


def is_program(atom: Atom) -> bool:
    return bool(re.fullmatch(r"paddle\.static\..*[pP]rogram", maker_of(atom)))


class LiftInference(Inference):
    def _method_result(self, module: Module, call: ast.Call, method: ast.Attribute, receiver: Atom) -> Value:
        if method.attr == "run" and (keyword_value(call, "fetch_list") or maker_of(receiver) in EXECUTORS):
            return one(Many(one(FETCHED)))
        if method.attr == "clone" and is_program(receiver):
            return one(receiver)
        if isinstance(receiver, Tensor) and method.attr == "reshape":
            return one(Tensor())
        return super()._method_result(module, call, method, receiver)

    def _result_in(self, module: Module, call: ast.Call, function: Defined) -> Value:
        is_input = function.module.is_helper_module and getattr(function.node, "name", "") == "unchecked"
        return one(Tensor()) if is_input else super()._result_in(module, call, function)

    def _bound_value(self, module: Module, target: Binding) -> Value:
        value, parent = super()._bound_value(module, target), module.source.parents[target]
        if isinstance(parent, ast.AugAssign):  # `+=` leaves an array one, whatever is added.
            return value | ARRAY & self._evaluate(module, parent.target)
        return value


def result_of(api: str, module: Module, call: ast.Call) -> Value:
    kind = kind_of(api)
    if kind is Kind.SCHEDULE:
        return one(SCHEDULE)
    if kind in (Kind.OPERATION, Kind.LAYER, Kind.DROPOUT, Kind.INPUT) or ".nn.sequence_" in api:
        return one(Tensor())
    return one(Made(api)) if kind else UNKNOWN
