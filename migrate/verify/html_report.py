"""A verification as one page that needs no other file and no network."""

from html import escape
from importlib.resources import files
from string import Template

from . import plots
from .result import Location, Row, Verification
from .text_report import rows_by_kind, sides_line


def _finding(heading: str, location: Location | None, *paragraphs: str | None) -> str:
    quote = f"<pre>{escape(f'{location}    {location.source}')}</pre>" if location else ""
    text = "".join(f"<div>{escape(paragraph)}</div>" for paragraph in paragraphs if paragraph)
    return f'<div class="finding"><strong>{escape(heading)}</strong>{quote}{text}</div>'


def _row(row: Row) -> str:
    status = "agrees" if row.agrees else "differs"
    line = (
        f"{escape(str(row.location))}<br><code>{escape(row.location.source)}</code>" if row.location else ""
    )
    return (
        f"<tr><td>{escape(row.name)}</td><td>{line}</td><td>{list(row.shape)}</td>"
        f'<td>{row.difference:.1e}</td><td class="{status}">{status}</td></tr>'
    )


def _table(kind: str, rows: list[Row]) -> str:
    failed = sum(not row.agrees for row in rows)
    status = (
        f'<span class="differs">{failed} of {len(rows)} differ</span>' if failed else f"{len(rows)} agree"
    )
    unfolded = " open" if failed or kind == "forward" else ""
    return (
        f"<details{unfolded}><summary><strong>{kind}</strong>: {status}, "
        f"worst {max(row.difference for row in rows):.1e}</summary><table><thead><tr><th>Tensor</th>"
        "<th>Line in the new code</th><th>Shape</th><th>Difference</th><th>Result</th></tr></thead>"
        f"<tbody>{''.join(map(_row, rows))}</tbody></table></details>"
    )


def render(result: Verification, title: str) -> str:
    findings = [_finding(d.kind, d.location, d.message) for d in result.divergences if d.kind != "failure"]
    if failure := result.failure:
        heading = f"The {failure.side} side failed in {failure.phase}"
        findings.append(_finding(heading, failure.location, failure.message, failure.cause))
    return Template((files(__package__) / "report.html").read_text(encoding="utf-8")).substitute(
        verdict=result.verdict,
        exit_code=result.exit_code,
        title=escape(title),
        reason=escape(result.reason),
        sides=escape(sides_line(result)),
        findings="".join(findings),
        losses=plots.loss_curves(result.losses),
        depths=plots.difference_by_depth(result.rows),
        notes="".join(f"<li>{escape(note)}</li>" for note in result.notes),
        tables="".join(_table(kind, rows) for kind, rows in rows_by_kind(result).items()) or "<p>None.</p>",
    )
