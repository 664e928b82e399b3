"""Which uses of a LayerHelper have an eager form: parameters, and operators on given weights."""

import ast

from ..analysis.modules import Module
from ..syntax.binder import literal
from ..syntax.trees import method_call
from .survey import Survey

_PARAMETER_METHODS = ("create_parameter", "input_dtype", "param_attr", "bias_attr", "name")
_OPERATOR_METHODS = ("create_variable_for_type_inference", "append_bias_op", "append_activation")
_WINDOW = {"Input", "Filter", "Output", "strides", "paddings", "dilations", "groups"}
_KEYS = {"conv2d": _WINDOW, "depthwise_conv2d": _WINDOW, "lookup_table": {"Ids", "W", "Out", "padding_idx"}}
_WITHOUT_EFFECT = {"use_cudnn", "use_mkldnn", "is_sparse", "is_distributed", "remote_prefetch"}


def has_eager_helper(survey: Survey, module: Module, call: ast.AST) -> bool:
    match module.source.parents[call]:
        case ast.Assign(targets=[ast.Name() as helper]) if helper in module.scopes.uses:
            users = [module.source.parents[use] for use in module.scopes.uses[helper]]
            others = [user for user in users if not is_eager_operator(survey, module, user)]
            allowed = _PARAMETER_METHODS + _OPERATOR_METHODS * (others != users)
            return all(getattr(user, "attr", None) in allowed for user in others)
    return False


def is_eager_operator(survey: Survey, module: Module, method: ast.AST) -> bool:
    found = method_call(module.source.parents[method], "append_op")
    given = {keyword.arg: keyword.value for keyword in found[0].keywords} if found else {}
    if not {"type", "inputs", "outputs", "attrs"} <= given.keys():
        return False
    keys = {literal(key) for part in given.values() for key in getattr(part, "keys", ())}
    kinds = [_KEYS.get(getattr(atom, "value", "")) for atom in survey.value(module, given["type"])]
    return bool(kinds) and all(known == keys - _WITHOUT_EFFECT for known in kinds)
