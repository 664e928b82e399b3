"""The names for lengths of time that pandas 2 and 3 dropped."""

import ast
import re

from ...analysis.dygraph.objects import method_calls
from ...engine.call_edits import rename_method, replace_string
from ...engine.rewrite import Rewrite
from ...syntax.binder import keyword_value, literal, passed
from .library_names import calls_of

_UNITS = {"d": "D", "H": "h", "T": "min", "t": "min", "S": "s", "L": "ms", "U": "us", "N": "ns"}
# As a step between dates, these meant the last day of each. A period or a duration keeps the letter.
_STEPS = _UNITS | {"M": "ME", "m": "ME", "BM": "BME", "Q": "QE", "A": "YE", "Y": "YE", "AS": "YS", "w": "W"}
_MAKE_PERIODS = {"Period", "PeriodIndex", "period_range", "to_period"}
_LETTERS = re.compile(r"(?<![-A-Za-z])[A-Za-z]+")
_FIELDS = {
    **dict.fromkeys(["week", "weekofyear"], "isocalendar().week.astype(int)"),
    "weekday_name": "day_name()",
}


def update_dates(rewrite: Rewrite) -> None:
    module = rewrite.module
    for call in calls_of(rewrite, "pandas.date_range", "pandas.bdate_range", "pandas.Grouper"):
        _respell(rewrite, passed(call, ["start", "end", "periods", "freq"], "freq"), _STEPS)
    for call in calls_of(rewrite, "pandas.period_range", "pandas.timedelta_range"):
        _respell(rewrite, keyword_value(call, "freq"), _UNITS)
    for call in calls_of(rewrite, "pandas.to_datetime", "pandas.to_timedelta", "pandas.Timedelta"):
        _respell(rewrite, keyword_value(call, "unit"), _UNITS)
    for method in method_calls([module], "resample"):
        _respell(rewrite, passed(method.node, ["rule"], "rule"), _STEPS)
    for method in method_calls([module], "ceil", "floor", "rolling", "round", "to_period"):
        _respell(rewrite, passed(method.node, ["freq"], "freq"), _UNITS)
    for method in method_calls([module], "asfreq"):
        _respell_for_dates_or_periods(rewrite, passed(method.node, ["freq"], "freq"))
    for name, successor in _FIELDS.items():
        for field in module.attributes.get(name, ()):
            if isinstance(field.value, ast.Attribute) and field.value.attr == "dt":
                rename_method(rewrite, field, successor)


def _respell_for_dates_or_periods(rewrite: Rewrite, node: ast.expr | None) -> None:
    if rewrite.project.words_near(rewrite.module).called.isdisjoint(_MAKE_PERIODS):
        _respell(rewrite, node, _STEPS)
        return
    _respell(rewrite, node, _UNITS)
    if node and isinstance(text := literal(node), str) and _spelled(text, _STEPS) != _spelled(text, _UNITS):
        rewrite.todo(node, f"pandas 3 needs {_spelled(text, _STEPS)!r} here, unless the index holds periods.")


def _respell(rewrite: Rewrite, node: ast.expr | None, names: dict[str, str]) -> None:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        if (text := _spelled(node.value, names)) != node.value:
            replace_string(rewrite, node, text)


def _spelled(text: str, names: dict[str, str]) -> str:
    return _LETTERS.sub(lambda old: names.get(old[0], old[0]), text)
