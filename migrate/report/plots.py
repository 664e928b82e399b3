"""The report's two plots, as inline SVG."""

import math
from collections.abc import Sequence
from html import escape

from ..verify.result import Row

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 520, 260, 64, 16, 14, 42
# Equal tensors have no place on a log scale, and are drawn on this line.
_ZERO_EXPONENT = -10


def _x(share: float) -> float:
    return round(_LEFT + 8 + share * (_WIDTH - _LEFT - _RIGHT - 8), 1)


def _y(share: float) -> float:
    return round(_HEIGHT - _BOTTOM - share * (_HEIGHT - _TOP - _BOTTOM), 1)


def _share(index: int, count: int) -> float:
    return index / (count - 1) if count > 1 else 0.5


def _frame(
    label: str, x_title: str, count: int, y_ticks: Sequence[tuple[float, str]], marks: list[str]
) -> str:
    parts = [f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{label}">']
    for share, text in y_ticks:
        parts.append(
            f'<line class="grid" x1="{_LEFT}" x2="{_WIDTH - _RIGHT}" y1="{_y(share)}" y2="{_y(share)}"/>'
        )
        parts.append(f'<text x="{_LEFT - 6}" y="{_y(share) + 4}" text-anchor="end">{text}</text>')
    for index in range(0, count, math.ceil(count / 10)):
        parts.append(
            f'<text x="{_x(_share(index, count))}" y="{_y(0) + 18}" text-anchor="middle">{index + 1}</text>'
        )
    parts.append(f'<text x="{_x(0.5)}" y="{_HEIGHT - 4}" text-anchor="middle">{x_title}</text>')
    return "".join([*parts, *marks, "</svg>"])


def loss_curves(losses: dict[str, list[float | None]]) -> str:
    values = [loss for curve in losses.values() for loss in curve if loss is not None]
    if not values:
        return "<p>No loss was recorded.</p>"
    margin = (max(values) - min(values)) * 0.05 or abs(values[0]) * 0.05 or 1
    low, span = min(values) - margin, max(values) - min(values) + 2 * margin
    count, marks = max(map(len, losses.values())), []
    for side, curve in losses.items():
        points = [
            (_x(_share(step, count)), _y((loss - low) / span), f"{side}, step {step + 1}: {loss:.7g}")
            for step, loss in enumerate(curve)
            if loss is not None
        ]
        marks.append(f'<polyline class="{side}" points="{" ".join(f"{x},{y}" for x, y, _ in points)}"/>')
        radius = 6 if side == "old" else 3
        marks += [
            f'<circle class="{side}" cx="{x}" cy="{y}" r="{radius}"><title>{title}</title></circle>'
            for x, y, title in points
        ]
    ticks = [(quarter / 4, f"{low + span * quarter / 4:.4g}") for quarter in range(5)]
    return _frame("Loss of each side by step", "step", count, ticks, marks)


def difference_by_depth(rows: Sequence[Row]) -> str:
    forward = [row for row in rows if row.kind == "forward"]
    if not forward:
        return "<p>No forward values were compared.</p>"
    marks = []
    for depth, row in enumerate(forward):
        exponent = min(0, max(_ZERO_EXPONENT, math.log10(row.difference or 1e-99)))
        x, y = _x(_share(depth, len(forward))), _y(1 - exponent / _ZERO_EXPONENT)
        title = escape(f"{row.location or ''} {row.name}: {row.difference:.1e}")
        marks.append(
            f'<circle class="{"agrees" if row.agrees else "differs"}" cx="{x}" cy="{y}" r="3.5">'
            f"<title>{title}</title></circle>"
        )
    ticks = [
        (0.0, "0"),
        *((1 - power / _ZERO_EXPONENT, f"1e{power}" if power else "1") for power in (-8, -6, -4, -2, 0)),
    ]
    return _frame(
        "Relative difference by depth", "line results, in the order computed", len(forward), ticks, marks
    )
