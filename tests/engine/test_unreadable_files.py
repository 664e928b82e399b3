"""What a file that cannot be parsed is told."""

import sys

import pytest

from paddle_migrate import migrate_source


@pytest.mark.parametrize(
    ("code", "may_be_newer"),
    [("if a:\nb = 1", False), ("f(1 2)", False), ("x = t'{a}'", sys.version_info < (3, 14))],
)
def test_a_newer_python_is_suggested_only_for_syntax_that_it_added(code, may_be_newer):
    findings = migrate_source(f"import paddle.fluid\n{code}\n").findings
    assert any("a newer one" in finding.message for finding in findings) == may_be_newer
