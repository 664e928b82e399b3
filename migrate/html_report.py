"""A migration as one self-contained page: each file with its findings and its diff."""

import re
from collections.abc import Iterator
from html import escape
from pathlib import PurePath

from .notebooks import Notebook
from .patch import hunks
from .planning import Change
from .report import Report, counted
from .sources import decoded
from .transforms import Finding

_LABELS = {"note": "Note", "todo": "TODO", "error": "Not migrated"}
_VERDICTS = ("Nothing is left for a person.", "Work is left.", "Nothing could be done.")
_STYLE = """
:root { color-scheme: light dark; --rule: #8884; --dim: #888; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; width: 100%; }
nav td, nav th { padding: .2rem .6rem; border-bottom: 1px solid var(--rule); text-align: right; }
nav :is(td, th):first-child { text-align: left; overflow-wrap: anywhere; }
details { margin: 1.2rem 0; border: 1px solid var(--rule); border-radius: 6px; }
summary { padding: .5rem .8rem; font-weight: 600; cursor: pointer; overflow-wrap: anywhere; }
ul { list-style: none; margin: 0; padding: 0 .8rem .6rem; }
li { margin: .25rem 0; overflow-wrap: anywhere; }
b { padding: .05rem .45rem; border-radius: 4px; font-size: 12px; }
.note { background: #4a90e244; } .todo { background: #e6a70066; } .error { background: #e5484d66; }
.diff td { font: 12.5px/1.45 ui-monospace, monospace; white-space: pre-wrap; overflow-wrap: anywhere;
  padding: 0 .5rem; }
.diff td:nth-child(-n+2) { color: var(--dim); text-align: right; width: 1%; white-space: nowrap;
  user-select: none; }
.added { background: #2ea04326; } .removed { background: #f8514926; } .gap { background: #8882; }
"""


def _readable(change: Change, content: bytes | None) -> bytes:
    """As UTF-8, and for a notebook only the code."""
    if content is None:
        return b""
    is_notebook = change.path.suffix == ".ipynb"
    text = Notebook(content.decode("utf-8-sig")).listing() if is_notebook else decoded(content)[0]
    return text.encode(errors="backslashreplace")


def _diff_rows(change: Change) -> Iterator[str]:
    old = new = 0
    for line in map(bytes.decode, hunks(_readable(change, change.before), _readable(change, change.after))):
        if hunk := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            old, new = int(hunk[1]) - 1, int(hunk[2]) - 1
            yield '<tr class="gap"><td></td><td></td><td>⋯</td></tr>' if old > 0 else ""
            continue
        old, new = old + (line[0] != "+"), new + (line[0] != "-")
        kind, left, right = {"+": ("added", "", new), "-": ("removed", old, "")}.get(line[0], ("", old, new))
        text = escape(line.rstrip("\r\n"))
        yield f'<tr class="{kind}"><td>{left}</td><td>{right}</td><td>{text}</td></tr>'


def _item(report: Report, finding: Finding) -> str:
    place = [f"cell {finding.cell}"] * bool(finding.cell) + [f"line {report.line(finding)}"] * bool(
        finding.line
    )
    text = f"{', '.join(place)}: {finding.message}" if place else finding.message
    return f'<li><b class="{finding.kind}">{_LABELS[finding.kind]}</b> {escape(text)}</li>'


def page(report: Report) -> bytes:
    changes: dict[PurePath, Change] = {change.path: change for change in report.plan.changes}
    findings: dict[PurePath, list[Finding]] = {path: [] for path in changes}
    for finding in report.plan.findings:
        findings.setdefault(finding.path, []).append(finding)
    index, sections = [], []
    for number, (path, own) in enumerate(sorted(findings.items())):
        name, change = escape(report.name(path)), changes.get(path)
        is_new = change is not None and change.before is None
        rows = list(_diff_rows(change)) if change else []
        added, removed = (sum(f'class="{kind}"' in row[:20] for row in rows) for kind in ("added", "removed"))
        open_items = sum(finding.kind != "note" for finding in own)
        index.append(
            f'<tr><td><a href="#file{number}">{name}</a>{" (new)" * is_new}</td>'
            f"<td>+{added} -{removed}</td><td>{len(own) - open_items or ''}</td>"
            f"<td>{open_items or ''}</td></tr>"
        )
        title = name + (f" · {counted(open_items, 'item')} left" if open_items else " · new" * is_new)
        sections.append(
            f'<details id="file{number}"{"" if is_new else " open"}><summary>{title}</summary>'
            f"<ul>{''.join(_item(report, finding) for finding in own)}</ul>"
            f'<table class="diff">{"".join(rows)}</table></details>\n'
        )
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>paddle-migrate report</title><style>{_STYLE}</style>\n<h1>paddle-migrate report</h1>"
        f"<p><strong>{_VERDICTS[report.exit_code]}</strong> {report.totals()}</p>\n"
        "<nav><table><tr><th>File</th><th>Lines</th><th>Notes</th><th>Left to do</th></tr>"
        f"{''.join(index)}</table></nav>\n{''.join(sections)}</html>\n"
    ).encode(errors="backslashreplace")
