"""Every public API of 1.8.5 is accounted for, and the generated files are current."""

import subprocess
import sys
from pathlib import Path

import pytest

import paddle_migrate
from paddle_migrate.transforms import OLD, built_in_rules

RULES = built_in_rules()
SCRIPTS = Path(__file__).parents[2] / "scripts"
ADVICE = {api: rule.todo for api, rule in RULES.items() if rule.todo}


def test_each_public_api_has_a_rule_or_its_own_advice():
    assert len(OLD.documented()) > 700
    assert sorted(OLD.documented() - RULES.keys()) == []


def test_each_advice_reaches_the_code_that_uses_the_api(tree):
    lines = [f"thing = {api}" for api in ADVICE]
    # Among them are names of 2.x, and code for 2.x finds many of the others in paddle.base.
    migration = paddle_migrate.plan(
        tree({"main.py": "\n".join(["import paddle.fluid", *lines, ""])}), from_="1.8"
    )
    messages = {finding.message for finding in migration.findings if finding.kind == "todo"}
    expected = {f"{api}: {advice}" for api, advice in ADVICE.items()}
    # A pass can tell this one, in a project that has only one startup program.
    assert [text for text in expected - messages if "fleet.startup_program" not in text] == []


@pytest.mark.parametrize("script", ["generate_api_page.py", "generate_signatures.py"])
def test_generated_files_are_current(script):
    checked = subprocess.run([sys.executable, SCRIPTS / script, "--check"], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
