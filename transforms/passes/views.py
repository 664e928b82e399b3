"""Slices and transposes were copies until 2.4, and are views now. They are copied where a write shows it."""

import ast
from collections.abc import Iterator

from ..analysis.views import Views
from ..engine.rewrite import Rewrite
from .zero_dim import shapes_of

_LOST_WRITE = (
    "2.4 wrote to a copy here, which had no effect, and so does this. `x[i, j] = ...` would change x."
)


def run(rewrite: Rewrite) -> None:
    if rewrite.project.ran_on_2_4(rewrite.module):
        for view, is_tensor in _copies(rewrite):
            rewrite.wrap(view, "x.clone()" if is_tensor else "fluid_compat.unshared(x)")
            if is_tensor and _is_written_at_once(rewrite, view):
                rewrite.note(view, _LOST_WRITE)


def sure_copies(rewrite: Rewrite) -> Iterator[ast.expr]:
    """Those that are visibly of tensors. `x[i][j] = v` had no effect in 2.4, so it is not meant for that."""
    return (v for v, is_tensor in _copies(rewrite) if is_tensor and not _is_written_at_once(rewrite, v))


def _is_written_at_once(rewrite: Rewrite, view: ast.expr) -> bool:
    return isinstance(getattr(rewrite.source.parents[view], "ctx", None), ast.Store)


def _copies(rewrite: Rewrite) -> Iterator[tuple[ast.expr, bool]]:
    project, module = rewrite.project, rewrite.module
    return project.once(Views, shapes_of(rewrite), project.modules.family[module]).copies(module)
