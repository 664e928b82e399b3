"""Code for the releases round 1.8 whose meaning is certain: keywords and names that 1.8.5 lacks."""

import ast
import copy
from dataclasses import dataclass, replace

from ..analysis.names import Reference
from ..analysis.project import Call
from ..choice import choose
from ..rewrite import Rewrite
from ..rule import Form
from ..signatures import FLUID, is_legacy
from ..syntax.binder import Argument, BindError, Signature, literal
from ..syntax.code import Code, is_effect_free
from ..template import template
from .calls import leave, migrate_call

# What takes the place of a name, with the same arguments.
FORMER_NAMES = {
    "paddle.compat.long_type": "int",
    f"{FLUID}.initializer.init_on_cpu": "paddle.static.device_guard",  # Without a device it does nothing.
    f"{FLUID}.contrib.layers.index_sample": "paddle.index_sample",
    f"{FLUID}.XPUPlace": "paddle.XPUPlace",
    f"{FLUID}.is_compiled_with_xpu": "paddle.is_compiled_with_xpu",
}
_ASKS_FOR_CPU = f"{FLUID}.initializer.force_init_on_cpu"

_RENAMED = {"layers.yolov3_loss": {"gtbox": "gt_box", "gtlabel": "gt_label", "gtscore": "gt_score"}}
# These only chose a kernel, or did nothing.
_WITHOUT_EFFECT = {
    "layers.fc": {"is_test", "use_cudnn"},
    "layers.softmax": {"param_attr", "bias_attr"},
}
_ANYWHERE = {"use_mkldnn"}
# These are harmless at the value given. Any other needs a person.
_REMOVED: dict[str, dict[str, tuple[object, str]]] = {
    "ParamAttr": {"gradient_clip": (None, "Pass `grad_clip=` to the optimizer")},
    "layers.batch_norm": {"fuse_with_relu": (False, "Pass `act='relu'` if you want the activation")},
}
# Before 1.7 a layer took a name scope first. Only those without advice differ in nothing else.
_HAD_SCOPE = {
    "BatchNorm": None,
    "Pool2D": None,
    "Embedding": "Remove the name scope, squeeze the last axis of the ids",
    "LayerNorm": "Replace the name scope with the shape that is normalized",
    **dict.fromkeys(
        ["Conv2D", "Conv2DTranspose", "Conv3D", "Conv3DTranspose", "GroupNorm"],
        "Replace the name scope with the number of input channels",
    ),
}


@dataclass(frozen=True)
class _Translating(Signature):
    """Binds former keywords as their successors, and passes over those that have none."""

    successors: tuple[tuple[str, str | None], ...] = ()
    has_scope: bool = False

    def bind(self, call: ast.Call) -> dict[str, Argument]:
        successors, modern = dict(self.successors), copy.copy(call)
        modern.args = call.args[self.has_scope :]
        keywords = [ast.keyword(successors.get(k.arg or "", k.arg), k.value) for k in call.keywords]
        modern.keywords = [k for k, was in zip(keywords, call.keywords, strict=True) if k.arg or not was.arg]
        written = [*call.args, *(keyword.value for keyword in call.keywords)]
        return {name: replace(a, index=written.index(a.value)) for name, a in super().bind(modern).items()}


def run(rewrite: Rewrite) -> None:
    for reference in rewrite.project.names.references(rewrite.module):
        node, parent = reference.node, rewrite.source.parents[reference.node]
        if node in rewrite.claimed:
            continue
        if new := FORMER_NAMES.get(reference.api) or _outside_v2(reference.api):
            rewrite.claim(node)
            if "." in new:
                rewrite.rename(node, new)
            else:
                rewrite.editor.replace(node, lambda new=new: Code(new))  # type: ignore[misc]
        elif isinstance(parent, ast.Call) and parent.func is node:
            if reference.api == _ASKS_FOR_CPU:
                rewrite.claim(node)
                rewrite.editor.replace(parent, lambda: Code("False"))
            else:
                _former_keywords(rewrite, reference, parent)


def _outside_v2(api: str) -> str | None:
    """Early fluid programs took their readers and data sets from `paddle.v2`, which only passed them on."""
    new = api.replace("paddle.v2.", "paddle.", 1)
    is_passed_on = new != api and new.split(".")[1] in ("batch", "dataset", "reader")
    return new if is_passed_on and not is_legacy(new) and ".creator" not in new else None


def _former_keywords(rewrite: Rewrite, reference: Reference, node: ast.Call) -> None:
    rule, api = rewrite.project.rules.get(reference.api), reference.api.removeprefix(f"{FLUID}.")
    signature = rule.signature if rule and rule.forms else None
    if rule is None or signature is None or signature.takes_kwargs:
        return
    successors: dict[str, str | None] = {}
    for keyword in node.keywords:
        if (name := keyword.arg) is None or name in signature.names:
            continue
        if name in _RENAMED.get(api, ()):
            successors[name] = _RENAMED[api][name]
        elif name in _REMOVED.get(api, ()):
            harmless, advice = _REMOVED[api][name]
            if literal(keyword.value) is not harmless:
                return leave(rewrite, reference, f"`{name}` left before 1.8. {advice}, and migrate again.")
            successors[name] = None
        elif name in _WITHOUT_EFFECT.get(api, set()) | _ANYWHERE and is_effect_free(keyword.value):
            successors[name] = None
    has_scope = (
        api.startswith("dygraph.") and api.removeprefix("dygraph.") in _HAD_SCOPE and _names_scope(node)
    )
    if has_scope and (step := _HAD_SCOPE[api.removeprefix("dygraph.")]):
        return leave(rewrite, reference, f"this is the form from before 1.7. {step}, and migrate again.")
    if not successors and not has_scope:
        return
    translating = _Translating(**vars(signature), successors=tuple(successors.items()), has_scope=has_scope)
    try:
        call = Call(rewrite.project, rewrite.module, node, reference.api, translating)
    except BindError:
        return
    rule = replace(rule, forms=tuple(_spelled_out(form, call) for form in rule.forms))
    if choose(rule, call) and migrate_call(rewrite, rule, call) is None:
        rewrite.claim(reference.node)


def _names_scope(call: ast.Call) -> bool:
    first = call.args[0] if call.args else None
    if first is None or isinstance(first, ast.Constant):
        return isinstance(getattr(first, "value", None), str)
    return ast.unparse(first) in ("self.full_name()", "name_scope")


def _spelled_out(form: Form, call: Call) -> Form:
    """A form that is only a name would leave the former keywords standing."""
    if not form.template.sole_name:
        return form
    arguments = ", ".join(f"{name}={name}" for name in call.arguments)
    return replace(form, template=template(f"{form.template.text}({arguments})"))
