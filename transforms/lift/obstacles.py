"""What keeps a piece of graph code from running eagerly with the same numbers."""

import ast
import sys
from collections.abc import Iterator

from ..analysis.modules import Module
from ..analysis.names import Definition
from ..analysis.values import Defined, Instance, is_tensor, tensors
from ..syntax.binder import literal
from .operations import APPLIED_AT_ONCE, GLOBAL_VAR, HELPER, LAYER_HELPER, Kind, kind_of, why_static
from .survey import SCHEDULE, HeldBack, Survey, method_call

_GRAPH_ATTRIBUTES = {"name", "block", "op", "desc", "lod_level", "error_clip", "_set_error_clip"}
_PARAMETER_METHODS = ("create_parameter", "input_dtype", "param_attr", "bias_attr", "name")
_CONVOLUTION_METHODS = ("create_variable_for_type_inference", "append_bias_op", "append_activation")
_CONVOLUTION_KEYS = {"Input", "Filter", "Output", "strides", "paddings", "dilations", "groups"}
LATE_STOP = "`stop_gradient` is set after the value was used, which only a graph takes back"
_KNOWN_PACKAGES = sys.stdlib_module_names | {"paddle", "fluid_compat", "numpy", "six"}


def check(survey: Survey, unit: Defined, trains: bool = True) -> None:
    module = unit.module
    if module in survey.helper_modules:
        return  # It is checked where it is called, which is where its owner can do something about it.
    for node, api in survey.references(module, unit.node):
        _check_reference(survey, module, node, api)
        for helper in survey.reached(module, [node])[1:] if api.startswith(HELPER) else ():
            try:
                for inner, inner_api in survey.references(helper.module, helper.node):
                    _check_reference(survey, helper.module, inner, inner_api)
            except HeldBack:
                raise HeldBack(module, node, why_static(api)) from None
    for part in ast.walk(unit.node):
        if isinstance(part, ast.Call):
            if reason := why_not_callable(survey, module, part):
                raise HeldBack(module, part, reason)
        elif isinstance(part, ast.Attribute) and part.attr in _GRAPH_ATTRIBUTES:
            if is_tensor(survey.value(module, part.value)) and not _only_names_a_result(survey, module, part):
                raise HeldBack(module, part, f"`{ast.unparse(part)}` belongs to a variable of the graph")
        elif isinstance(part, ast.Attribute) and trains and stops_gradient_late(survey, module, part):
            raise HeldBack(module, part, LATE_STOP)


def stops_gradient_late(survey: Survey, module: Module, flag: ast.Attribute) -> bool:
    is_set = flag.attr == "stop_gradient" and isinstance(flag.ctx, ast.Store)
    return is_set and any(uses_before(survey, module, flag))


def names_a_parameter(survey: Survey, module: Module, attribute: ast.Attribute) -> bool:
    """Whether it is a tensor's `name`, inside the call of a layer or of ParamAttr."""
    if attribute.attr != "name" or not tensors(survey.value(module, attribute.value)):
        return False
    api = next(
        (survey.called(module, a) for a in module.source.ancestors(attribute) if survey.called(module, a)), ""
    )
    return api == "paddle.ParamAttr" or kind_of(api) is Kind.LAYER


def _check_reference(survey: Survey, module: Module, node: ast.expr, api: str) -> None:
    kind, call = kind_of(api), module.source.parents[node]
    if kind in (Kind.INPUT, Kind.OPTIMIZER, Kind.SCHEDULE):
        raise HeldBack(module, node, f"{api} is called inside the network, away from the script that runs it")
    is_called = isinstance(call, ast.Call) and call.func is node
    if api == APPLIED_AT_ONCE and not (
        is_called and getattr(module.source.parents[call], "func", None) is call
    ):
        kind = Kind.NEEDS_GRAPH
    if api == LAYER_HELPER and not has_eager_helper(survey, module, call):
        raise HeldBack(module, node, "this LayerHelper adds operators to the graph")
    if api == GLOBAL_VAR:
        flag = survey.arguments(module, call).get("persistable") if isinstance(call, ast.Call) else node
        kind = Kind.NEEDS_GRAPH if flag is not None and literal(flag) is not False else kind
    if kind is Kind.NEEDS_GRAPH:
        raise HeldBack(module, node, why_static(api))
    if api == "paddle.assign" and isinstance(call, ast.Call) and is_called:
        given = survey.arguments(module, call)
        if "output" in given and tensors(survey.value(module, given["x"])):
            raise HeldBack(module, node, "paddle.assign overwrites a variable of the graph")


def has_eager_helper(survey: Survey, module: Module, call: ast.AST) -> bool:
    """Whether a LayerHelper only makes parameters, or a convolution from a filter that it is given."""
    match module.source.parents[call]:
        case ast.Assign(targets=[ast.Name() as helper]) if helper in module.scopes.uses:
            users = [module.source.parents[use] for use in module.scopes.uses[helper]]
            convolves = any(is_convolution(survey, module, user) for user in users)
            allowed = _PARAMETER_METHODS + _CONVOLUTION_METHODS * convolves
            return all(
                getattr(u, "attr", None) in allowed or is_convolution(survey, module, u) for u in users
            )
    return False


def is_convolution(survey: Survey, module: Module, method: ast.AST) -> bool:
    found = method_call(module.source.parents[method], "append_op")
    given = {keyword.arg: keyword.value for keyword in found[0].keywords} if found else {}
    if not {"type", "inputs", "outputs", "attrs"} <= given.keys():
        return False
    keys = {literal(key) for part in given.values() for key in getattr(part, "keys", ())}
    kinds = {getattr(atom, "value", None) for atom in survey.value(module, given["type"])}
    return kinds <= {"conv2d", "depthwise_conv2d"} and keys - {"use_cudnn", "use_mkldnn"} == _CONVOLUTION_KEYS


def why_not_callable(survey: Survey, module: Module, call: ast.Call) -> str | None:
    """What keeps a call from running on every step."""
    api, symbol = survey.called(module, call), survey.names.resolve(module, call.func)
    passed = [*call.args, *(keyword.value for keyword in call.keywords)]
    is_lost_import = isinstance(symbol, Definition) and isinstance(symbol.binding, ast.alias)
    if is_lost_import or is_of_another_package(api):
        if any(tensors(survey.value(module, value)) for value in passed):
            return f"`{ast.unparse(call.func)}` is not in this run, and may make layers"
    if isinstance(symbol, Definition) and isinstance(symbol.binding, ast.ClassDef):
        if "paddle.nn.Layer" in survey.call_graph.outside_bases(Instance(symbol.module, symbol.binding)):
            if symbol.module not in survey.helper_modules and not is_lazy(
                survey, Instance(symbol.module, symbol.binding)
            ):
                return f"`{symbol.binding.name}` would be made anew on every step"
    return None


def is_of_another_package(api: str) -> bool:
    return bool(api) and api.partition(".")[0] not in _KNOWN_PACKAGES


def is_lazy(survey: Survey, owner: Instance) -> bool:
    return any(relative.node.name == "LazyLayer" for relative in survey.call_graph.bases(owner))


def _only_names_a_result(survey: Survey, module: Module, attribute: ast.Attribute) -> bool:
    """Whether it only goes into the `name=` of an operation without parameters."""
    keyword = next((a for a in module.source.ancestors(attribute) if isinstance(a, ast.keyword)), None)
    api = survey.called(module, module.source.parents[keyword]) if keyword else ""
    return (
        attribute.attr == "name"
        and getattr(keyword, "arg", None) == "name"
        and kind_of(api) is Kind.OPERATION
    )


def uses_before(survey: Survey, module: Module, flag: ast.Attribute) -> Iterator[ast.Name]:
    """What computes with `x` before `x.stop_gradient = True`. A graph took those gradients away too."""
    source, name = module.source, flag.value
    if not isinstance(name, ast.Name) or literal(getattr(source.parents[flag], "value", name)) is False:
        return
    for binding in module.scopes.reaching[name]:
        made = getattr(source.parents[binding], "value", None)
        if made and _has_no_gradient(survey, module, made):
            continue
        since = (
            source.start(binding) if isinstance(binding, ast.arg) else source.end(source.statement(binding))
        )
        for use in module.scopes.uses[binding]:
            if since < source.start(use) < source.start(source.statement(flag)):
                user = source.parents[use]
                while isinstance(user, ast.keyword | ast.List | ast.Tuple):
                    user = source.parents[user]
                computes = isinstance(user, ast.Call) and survey.kinds_run_by(module, user) - {Kind.HARMLESS}
                if isinstance(user, ast.BinOp) or (computes and not _has_no_gradient(survey, module, user)):
                    yield use


def _has_no_gradient(survey: Survey, module: Module, made: ast.AST) -> bool:
    """A parameter counts: its flag is set by the call that builds the model, and then stays."""
    name = survey.called(module, made).rpartition(".")[2]
    return name.startswith(
        (
            "shape",
            "full",
            "zeros",
            "ones",
            "arg",
            "less_",
            "greater_",
            "equal",
            "one_hot",
            "arange",
            "create_parameter",
            "_get_var",
            "data",
        )
    )


def check_schedules(survey: Survey, unit: Defined) -> None:
    """A scheduler is no tensor: only an optimizer or a warm-up can take it."""
    module = unit.module
    for node in ast.walk(unit.node):
        if isinstance(node, ast.BinOp | ast.AugAssign):
            operands = [node.left, node.right] if isinstance(node, ast.BinOp) else [node.target, node.value]
            if any(SCHEDULE in survey.value(module, operand) for operand in operands):
                raise HeldBack(module, node, "the graph computes with the learning rate")
    for reference, api in survey.references(module, unit.node):
        if kind_of(api) in (Kind.OPERATION, Kind.LAYER) and module not in survey.helper_modules:
            raise HeldBack(module, reference, "the graph computes the learning rate")
        if kind_of(api) is Kind.NEEDS_GRAPH:
            raise HeldBack(module, reference, why_static(api))
