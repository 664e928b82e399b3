"""Text in, text and findings out. Nothing here reads or writes the user's files."""

from .findings import Finding
from .lift import lift_files
from .pipeline import File, Outcome, migrate_files
from .rule import Form, Rule, call, moved
from .rules import RULES
from .signatures import FLUID, OLD, is_legacy
from .template import RuleError

__all__ = [
    "FLUID",
    "OLD",
    "RULES",
    "File",
    "Finding",
    "Form",
    "Outcome",
    "Rule",
    "RuleError",
    "call",
    "is_legacy",
    "lift_files",
    "migrate_files",
    "moved",
]
