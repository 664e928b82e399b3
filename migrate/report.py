"""The summary that ends a run."""

from collections.abc import Callable
from pathlib import Path, PurePath

from .planning import Plan

_HEADINGS = {"note": "Notes, which need no action", "todo": "TODO", "error": "Left as they were"}


def shown(path: PurePath) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def summary(plan: Plan, written: bool, place_of: Callable[[PurePath], PurePath] = Path) -> str:
    lines, counts = [], {}
    for kind, heading in _HEADINGS.items():
        findings = [finding for finding in plan.findings if finding.kind == kind]
        counts[kind] = len(findings)
        lines += [f"{heading}:"] * bool(findings)
        for finding in findings:
            line = f":{finding.line}" if finding.line else ""
            lines.append(f"  {shown(place_of(finding.path))}{line}: {finding.message}")
    added = sum(change.before is None for change in plan.changes)
    changed = "changed" if written else "would change"
    totals = [
        f"{len(plan.changes) - added} of {counted(plan.files_read, 'file')} {changed}",
        *[f"{counted(added, 'helper module')} {'added' if written else 'would be added'}"] * bool(added),
        f"{counted(plan.references_rewritten, 'reference')} rewritten",
        counted(counts["note"], "note"),
        counted(counts["todo"], "TODO"),
        *[f"{counted(counts['error'], 'file')} not migrated"] * bool(counts["error"]),
    ]
    return "\n".join([*lines, ", ".join(totals) + "."])
