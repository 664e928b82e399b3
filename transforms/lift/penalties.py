"""A gradient that goes into a loss: 1.x had no second derivative of most operations, and stopped there."""

import ast
import re
from collections.abc import Iterator

from ..analysis.modules import Module
from ..passes.graph_gradients import MADE_WITHOUT_GRADIENT
from ..syntax.trees import loads
from .branches import sources
from .operations import HELPER, Kind
from .survey import Survey

_DERIVED_TWICE = re.compile(
    r".*\.(add\w*|subtract|mul(tiply)?|divide|elementwise|(leaky_)?relu|elu|sqrt|square\w*|mean|sum|reduce_\w+"
    r"|tile|reshape|slice|split|scale|cast|assign|\w*shape|activate|raw_conv2d|as_rows|with\w*_lengths\w*"
    r"|(un)?squeeze|derived_once)"  # The static migration has put a `derived_once` before a squeeze.
)


def operations_derived_once(survey: Survey) -> Iterator[tuple[Module, ast.Call]]:
    """Those that the source shows between inputs and targets, and all that a run would take for an `fc`."""
    for module, call in survey.all_calls(f"{HELPER}.gradients", f"{HELPER}.calc_gradient"):
        given = survey.arguments(module, call)
        inputs = {b for name in loads(given["inputs"]) for b in module.bindings_of(name)}
        steps = sources(survey, module, given["targets"], inputs, through_tensors=True)
        yield from survey.all_calls("paddle.matmul", f"{HELPER}.matmul", f"{HELPER}.affine_channel")
        for unit in (unit for home, step in steps for unit in survey.reached(home, [step])):
            for node, api in survey.references(unit.module, unit.node):
                is_cut = not (_DERIVED_TWICE.fullmatch(api) or MADE_WITHOUT_GRADIENT.fullmatch(api))
                kinds = survey.kinds(unit.module, node) - {Kind.HARMLESS}
                is_operation = kinds and kinds <= {Kind.OPERATION, Kind.DROPOUT}
                if is_cut and is_operation and (operation := unit.module.source.call_of(node)):
                    yield unit.module, operation
