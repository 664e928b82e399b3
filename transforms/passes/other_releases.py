"""Code for the releases round 1.8 whose meaning is certain: keywords and names that 1.8.5 lacks."""

import ast

from ..analysis.names import External, Reference
from ..analysis.project import Call
from ..engine.form_selection import select_form
from ..engine.rewrite import Rewrite
from ..engine.rule import Removed, Rule
from ..signatures import EARLIER_MODULES, LATE, OLD, is_legacy
from ..syntax.binder import BindError, Signature, literal
from ..syntax.code import is_effect_free
from .calls import leave, migrate_call

# It only chose a kernel, in any layer.
_ANYWHERE = {"use_mkldnn": None}


def run(rewrite: Rewrite) -> None:
    for reference in rewrite.project.names.references(rewrite.module):
        if (node := reference.node) in rewrite.claimed:
            continue
        if new := _outside_v2(reference.api):
            rewrite.claim(node)
            rewrite.rename(node, new)
        elif call := rewrite.source.call_of(node):
            _former_keywords(rewrite, reference, call)
    _unknown_stars(rewrite)


def _unknown_stars(rewrite: Rewrite) -> None:
    """No reference leads to the names of a module that no snapshot has, so none would get a TODO."""
    for star in rewrite.module.scopes.stars:
        origin = rewrite.project.names.import_source(rewrite.module, star)
        if isinstance(origin, External) and is_legacy(name := origin.name):
            if not (name in OLD or name in LATE or name in EARLIER_MODULES):
                rewrite.todo(
                    star, f"what {name} held is not known. Import its names one by one, and migrate again."
                )


def _outside_v2(api: str) -> str | None:
    """Early fluid programs took their readers and data sets from `paddle.v2`, which only passed them on."""
    new = api.replace("paddle.v2.", "paddle.", 1)
    is_passed_on = new != api and new.split(".")[1] in ("batch", "dataset", "reader")
    return new if is_passed_on and not is_legacy(new) and ".creator" not in new else None


def _former_keywords(rewrite: Rewrite, reference: Reference, node: ast.Call) -> None:
    rule = rewrite.rules.get(reference.api)
    signature = rule.signature if rule and rule.forms else None
    if rule is None or signature is None or signature.takes_kwargs:
        return
    known, former = {**_ANYWHERE, **rule.former_keywords}, dict[str, str | None]()
    for name, value in ((k.arg, k.value) for k in node.keywords if k.arg and k.arg not in signature.names):
        if isinstance(fate := known.get(name, name), Removed):
            if literal(value) is not fate.harmless:
                return leave(
                    rewrite, reference, f"`{name}` left before 1.8. {fate.advice}, and migrate again."
                )
            former[name] = None
        elif name in known and (fate or is_effect_free(value)):
            former[name] = fate
    if former:
        migrate_former_call(rewrite, reference, rule, signature, former)


def migrate_former_call(
    rewrite: Rewrite, reference: Reference, rule: Rule, signature: Signature, former: dict[str, str | None]
) -> None:
    """Apply a rule to a call of another signature. `former` maps its keywords to the rule's, or to None."""
    node = rewrite.source.parents[reference.node]
    assert isinstance(node, ast.Call)
    try:
        call = Call(rewrite.project, rewrite.module, node, reference.api, signature, former)
    except BindError:
        return
    rule = rule.spelled_out(call.arguments)
    if select_form(rule, call) and migrate_call(rewrite, rule, call) is None:
        rewrite.claim(reference.node)
