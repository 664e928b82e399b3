"""Text in, text and findings out. Nothing here reads or writes the user's files."""

from .explanation import explain_api, similar_apis
from .findings import Finding
from .helpers import is_helper_module
from .parts import joined, split
from .pipeline import File, Outcome, migrate_files
from .python2 import as_python3
from .rule import Form, Rule, call, moved
from .rules import RULES
from .selection import Selection, full_id
from .signatures import FLUID, OLD, is_legacy
from .syntax.source import parse, split_lines
from .targets import Target, migrate_part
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
    "Selection",
    "Target",
    "as_python3",
    "call",
    "explain_api",
    "full_id",
    "is_helper_module",
    "is_legacy",
    "joined",
    "migrate_files",
    "migrate_part",
    "moved",
    "parse",
    "similar_apis",
    "split",
    "split_lines",
]
