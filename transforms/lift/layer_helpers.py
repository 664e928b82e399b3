"""Which uses of a LayerHelper have an eager form: parameters, and a convolution with a given filter."""

import ast

from ..analysis.modules import Module
from ..syntax.binder import literal
from ..syntax.trees import method_call
from .survey import Survey

_PARAMETER_METHODS = ("create_parameter", "input_dtype", "param_attr", "bias_attr", "name")
_CONVOLUTION_METHODS = ("create_variable_for_type_inference", "append_bias_op", "append_activation")
_CONVOLUTION_KEYS = {"Input", "Filter", "Output", "strides", "paddings", "dilations", "groups"}


def has_eager_helper(survey: Survey, module: Module, call: ast.AST) -> bool:
    match module.source.parents[call]:
        case ast.Assign(targets=[ast.Name() as helper]) if helper in module.scopes.uses:
            users = [module.source.parents[use] for use in module.scopes.uses[helper]]
            others = [user for user in users if not is_convolution(survey, module, user)]
            allowed = _PARAMETER_METHODS + _CONVOLUTION_METHODS * (others != users)
            return all(getattr(user, "attr", None) in allowed for user in others)
    return False


def is_convolution(survey: Survey, module: Module, method: ast.AST) -> bool:
    found = method_call(module.source.parents[method], "append_op")
    given = {keyword.arg: keyword.value for keyword in found[0].keywords} if found else {}
    if not {"type", "inputs", "outputs", "attrs"} <= given.keys():
        return False
    keys = {literal(key) for part in given.values() for key in getattr(part, "keys", ())}
    kinds = {getattr(atom, "value", None) for atom in survey.value(module, given["type"])}
    return kinds <= {"conv2d", "depthwise_conv2d"} and keys - {"use_cudnn", "use_mkldnn"} == _CONVOLUTION_KEYS
