"""A verification as it reads in a terminal."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..verify.result import Location, Row, Verification

KINDS = (
    *("data", "initializer", "forward", "loss", "output"),
    *("gradient", "update", "statistics", "learning rate", "evaluation"),
)
_COLOURS = {"same": "green", "differs": "red", "not verified": "yellow"}


def rows_by_kind(result: Verification) -> dict[str, list[Row]]:
    return {kind: rows for kind in KINDS if (rows := [row for row in result.rows if row.kind == kind])}


def sides_line(result: Verification) -> str:
    return "; ".join(
        f"{side}: {f'Paddle {result.versions[side]} ' if side in result.versions else ''}on {device}"
        for side, device in result.devices.items()
    )


def _table(result: Verification) -> Table:
    table = Table("Compared", "Tensors", "Worst difference", "", box=None, pad_edge=False)
    for kind, rows in rows_by_kind(result).items():
        failed = sum(not row.agrees for row in rows)
        status = Text(f"{failed} differ", "red") if failed else Text("agree", "green")
        table.add_row(kind, str(len(rows)), f"{max(row.difference for row in rows):.1e}", status)
    return table


def _quote(location: Location | None) -> str:
    return f"\n    {location.source}" if location else ""


def print_report(result: Verification) -> None:
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.print(sides_line(result))
    if result.rows:
        console.print(_table(result))
    for note in result.notes:
        console.print(f"note: {note}")
    if failure := result.failure:
        where = f", at {failure.location}" if failure.location else ""
        console.print(f"\nThe {failure.side} side failed in {failure.phase}{where}{_quote(failure.location)}")
        console.print(f"  {failure.message}")
        if failure.cause:
            console.print(f"  Cause: {failure.cause}")
    for divergence in result.divergences:
        if divergence.kind != "failure":
            where = f"{divergence.location}: " if divergence.location else ""
            console.print(f"\n{where}{divergence.message}{_quote(divergence.location)}")
    reason = result.reason
    if result.divergences and (first := result.divergences[0].location):
        reason = f"first at {first}"
    console.print(Text.assemble("\n", (result.verdict, f"bold {_COLOURS[result.verdict]}"), f": {reason}"))
