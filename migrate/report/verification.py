"""A verification as it reads in a terminal."""

from itertools import groupby

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..verify.result import Location, Row, Verification

KINDS = (
    *("data", "initializer", "forward", "loss", "output"),
    *("gradient", "update", "statistics", "learning rate", "evaluation"),
    *("printed", "checkpoint", "export", "file"),
)
_MOST_FILES = 10
_COLOURS = {"same": "green", "differs": "red", "not verified": "yellow"}


def rows_by_kind(result: Verification) -> dict[str, list[Row]]:
    return {kind: rows for kind in KINDS if (rows := [row for row in result.rows if row.kind == kind])}


def sides_line(result: Verification) -> str:
    return "; ".join(
        f"{side}: {f'Paddle {result.versions[side]} ' if side in result.versions else ''}on {device}"
        for side, device in result.devices.items()
    )


def headline(result: Verification) -> str:
    if result.verdict != "same":
        return result.verdict
    if not result.finished:
        return "same so far"
    return "same in part" if result.uncompared else "same"


def cut_lines(result: Verification) -> list[str]:
    return [
        f"The loop at {cut.location} was cut to {cut.rounds} rounds"
        + (f" of {cut.length:,}, the last among them." if cut.length else ".")
        for cut in result.cuts
    ]


def coverage_line(result: Verification) -> str:
    if not (result.coverage and result.coverage.rewritten):
        return ""
    total = result.coverage.rewritten
    ran = total - len(result.coverage.not_run)
    return f"{ran} of {total} rewritten lines ran ({100 * ran // total}%)."


def _ranges(lines: list[int]) -> str:
    runs = [[line for _, line in run] for _, run in groupby(enumerate(lines), lambda pair: pair[1] - pair[0])]
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _not_run(result: Verification) -> list[str]:
    files = groupby(result.coverage.not_run if result.coverage else (), lambda location: location.file)
    lines = [f"  not run: {file}:{_ranges([place.line for place in places])}" for file, places in files]
    if len(lines) > _MOST_FILES:
        lines[_MOST_FILES:] = [f"  and lines in {len(lines) - _MOST_FILES} more files, which --report lists"]
    return lines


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
    for note in (*result.notes, *cut_lines(result)):
        console.print(f"note: {note}")
    if ran := coverage_line(result):
        console.print(ran, *_not_run(result), sep="\n")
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
    console.print(Text.assemble("\n", (headline(result), f"bold {_COLOURS[result.verdict]}"), f": {reason}"))
