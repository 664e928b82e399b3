"""A verification as a web page."""

from ..verify.result import Verification
from . import plots
from .pages import render
from .verification import coverage_line, cut_lines, headline, rows_by_kind, sides_line


def page(result: Verification, title: str) -> bytes:
    return render(
        "verification.html",
        result=result,
        title=title,
        headline=headline(result),
        cuts=cut_lines(result),
        coverage=coverage_line(result),
        sides=sides_line(result),
        losses=plots.loss_curves(result.losses),
        depths=plots.difference_by_depth(result.rows),
        rows_by_kind=rows_by_kind(result),
    )
