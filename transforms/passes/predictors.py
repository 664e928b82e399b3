"""A predictor of 2.6 uses oneDNN unless told not to, and some of its fused operators give other results."""

import ast

from ..engine.rewrite import Rewrite
from ..engine.rule import old_name
from .drift.library_names import calls_of

_OLD_CONFIG = old_name("core.AnalysisConfig")
_ALREADY_OFF = ("disable_mkldnn", "without_mkldnn")


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    if any(word in module.calls_by_name for word in _ALREADY_OFF):
        return
    old = (found.node for found in project.names.references(module) if found.api == _OLD_CONFIG)
    configs = [*filter(None, map(rewrite.source.call_of, old))]
    if project.ran_on_2_4(module):
        configs += calls_of(rewrite, "paddle.inference.Config")
    for config in configs:
        match statement := rewrite.source.parents[config]:
            case ast.Assign(targets=[ast.Name() | ast.Attribute(value=ast.Name()) as target]):
                rewrite.editor.insert_after(statement, [f"{ast.unparse(target)}.disable_mkldnn()"].copy)
            case _:
                rewrite.wrap(config, "fluid_compat.without_mkldnn(x)")
