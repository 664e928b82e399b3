"""Each `case_*` in programs/ runs as written on 1.8.5 and as migrated on 2.6.2, and must give the same.

Values, shapes, dtypes, sequence lengths, gradients, and parameters with their names and initializers are
compared: see harness/runner.py. A file whose name starts with `dygraph` runs outside static mode, and on
3.3.1 too. A file for another release than 1.8.5 has its results in recorded/: see harness/record.py.
"""

import ast
import json
import os
import pickle
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import paddle_migrate
from paddle_migrate.transforms import built_in_rules
from paddle_migrate.transforms.passes import calls
from paddle_migrate.verify.runtimes.build import new_python, old_python, paddle3_python

RULES = built_in_rules()
HERE = Path(__file__).parent
TOPICS = {file.stem: file for file in sorted((HERE / "programs").glob("*.py"))}
RECORDED = {file.stem: json.loads(file.read_bytes()) for file in (HERE / "recorded").glob("*.json")}
# test_other_releases.py has these.
CANNOT_RUN = {api for api, rule in RULES.items() if "other_releases.py" in rule.place}
# These need a graphics card.
CANNOT_RUN |= {api for api in RULES if api.endswith((".get_cuda_device_count", ".cuda_profiler"))}
# No runtime here has these, which left in 1.6. test_checkpoints_of_1_5.py has them.
CANNOT_RUN |= {f"paddle.fluid.dygraph.{verb}_persistables" for verb in ("save", "load")}
CASES = {
    (topic, node.name): node
    for topic, file in TOPICS.items()
    for node in ast.parse(file.read_bytes()).body
    if isinstance(node, ast.FunctionDef) and node.name.startswith("case_")
}
EAGER_CASES = [
    case
    for case, node in CASES.items()
    if case[0].startswith("dygraph") and "builds_a_graph" not in map(ast.unparse, node.decorator_list)
]
# The topics whose helpers a Layer can call
WITH_LAYERS = {f"dygraph_{t}" for t in "layers before_1_7 storage gradients feeding operations".split()}
WITH_OPERATIONS = {"activations", "arithmetic", "creation", "detection", "features", "images", "losses"}
WITH_OPERATIONS |= {"metrics", "reductions", "sampling", "shapes", "tensors"}


def form_key(rule, form):
    """A form for 2.4 that writes what one for 1.8 does needs no case of its own."""
    texts = [earlier.template.text for earlier in RULES.get(rule.api, rule).forms]
    if rule.is_later:
        return texts.index(form.template.text) if form.template.text in texts else form.template.text
    return rule.forms.index(form)


@cache
def migrated(topic):
    """The migrated source, and each form that was taken, with its line and the helper that stands for it."""
    taken = set()

    def select_form(rule, call, real=calls.select_form):
        if selected := real(rule, call):
            taken.add((rule.api, form_key(rule, selected.form), call.node.func.lineno, None))
        return selected

    def migrate_value(rewrite, rule, node, real=calls._migrate_value):
        value = rewrite.adapters.value_of(rule) or ""
        helper = value.removeprefix("fluid_compat.")
        # Only a function shows among what ran.
        adapter = None if rewrite.adapters.is_class(value) or helper.isupper() else helper
        taken.add((rule.api, form_key(rule, rule.forms[-1]), node.lineno, adapter))
        return real(rewrite, rule, node)

    with mock.patch.multiple(calls, select_form=select_form, _migrate_value=migrate_value):
        return paddle_migrate.migrate_source(TOPICS[topic].read_text("utf-8")), taken


def write_migrated(topic, folder):
    source, _ = migrated(topic)
    folder.mkdir(parents=True)
    (folder / "fluid_compat.py").write_text(source.helpers or "", "utf-8")
    (folder / f"{topic}.py").write_text(source.text, "utf-8")
    return folder / f"{topic}.py"


@pytest.fixture(scope="module")
def reports(request, tmp_path_factory):
    """What each selected case gave, by side: "old", "new" and "three"."""
    items = [item for item in request.session.items if "reports" in item.fixturenames]
    are_cases = all(hasattr(item, "callspec") for item in items)
    chosen = {(i.callspec.params["topic"], i.callspec.params["name"]) for i in items} if are_cases else CASES
    folder = tmp_path_factory.mktemp("rules")
    for topic in {topic for topic, _ in chosen}:
        (folder / "old" / topic).mkdir(parents=True)
        shutil.copy(TOPICS[topic], folder / "old" / topic)
        write_migrated(topic, folder / "new" / topic)
    sides = {
        "old": (old_python, "old", [case for case in chosen if case[0] not in RECORDED]),
        "new": (new_python, "new", chosen),
        "three": (paddle3_python, "new", [case for case in chosen if case in EAGER_CASES]),
    }
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    children = {}
    for side, (python, code, cases) in sides.items():
        if jobs := [f"{folder / code / topic / topic}.py:{name}" for topic, name in cases]:
            command = [python(), "-W", "ignore", HERE / "harness" / "runner.py", f"{side}.pickle", *jobs]
            children[side] = subprocess.Popen(command, env=environment, cwd=folder)
    assert [child.wait() for child in children.values()] == [0] * len(children)
    found = {side: pickle.loads((folder / f"{side}.pickle").read_bytes()) for side in children}
    recorded = {(t, name): case for t, record in RECORDED.items() for name, case in record["cases"].items()}
    return {**found, "old": {**found.get("old", {}), **recorded}}


def difference(old, new, options):
    if "declared" in old:
        # Layers read these sizes. 2.x may know one that 1.x did not.
        known = [
            size if was > 0 else was for was, size in zip(old["declared"], new["declared"], strict=False)
        ]
        is_same = len(old["declared"]) == len(new["declared"]) and known == old["declared"]
        return None if is_same else f"{old['declared']} became {new['declared']}"
    for key in ("dtype", "shape", "lengths"):
        if old.get(key) != new.get(key):
            return f"{key} {old.get(key)} became {new.get(key)}"
    before, after = old["values"], new["values"]
    tolerance = options.get("tolerance", 2e-5)
    if options.get("random") and len(before) > 1:
        before, after = ([np.mean(v), np.std(v), *np.quantile(v, [0.02, 0.98])] for v in (before, after))
        tolerance = 0.1 * before[1]
        is_same = np.allclose(before, after, rtol=0, atol=tolerance)
    elif all(isinstance(value, float) for value in before + after):
        is_same = len(before) == len(after) and np.allclose(
            before, after, 5 * tolerance, tolerance, equal_nan=True
        )
    else:
        is_same = before == after
    if is_same:
        return None
    gaps = [
        abs(a - b) if isinstance(a, float) and isinstance(b, float) else a != b
        for a, b in zip(before, after, strict=False)
    ]
    worst = int(np.argmax(gaps)) if gaps else 0
    return f"from element {worst}, {before[worst : worst + 4]} became {after[worst : worst + 4]}"


def essence(log):
    """Our frames and the message, without Paddle's own stacks."""
    lines = log.splitlines()
    ours = [i for i, line in enumerate(lines) if re.search(r'File ".*/(old|new)/', line)]
    return "\n".join([*dict.fromkeys("\n".join(lines[i : i + 2]) for i in ours), *lines[-7:]])


def compare(old, new):
    for side, report in (("as written", old), ("as migrated", new)):
        if "error" in report:
            pytest.fail(f"it fails {side}:\n{essence(report['error'])}", pytrace=False)
    assert old["found"] != {"result": {"values": [None]}}, "the case returns nothing to compare"
    shared = [key for key in old["found"] if key in new["found"]]
    faults = [f"only one side has: {key}" for key in sorted(old["found"].keys() ^ new["found"].keys())]
    faults += [
        f"{k}: {d}" for k in shared if (d := difference(old["found"][k], new["found"][k], old["options"]))
    ]
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


@pytest.mark.parametrize(("topic", "name"), list(CASES))
def test_case_gives_what_it_gave_on_1_8_5(reports, topic, name):
    compare(reports["old"][topic, name], reports["new"][topic, name])


@pytest.mark.parametrize(("topic", "name"), EAGER_CASES)
def test_dygraph_case_gives_the_same_on_3_3_1(reports, topic, name):
    compare(reports["old"][topic, name], reports["three"][topic, name])


@pytest.mark.parametrize("topic", TOPICS)
def test_topic_migrates_whole_and_once(topic):
    source, _ = migrated(topic)
    assert [f"{f.line}: {f.message}" for f in source.findings if f.kind != "note"] == []
    assert "fluid." not in source.text
    assert paddle_migrate.migrate_source(source.text).text == source.text


def test_every_form_of_every_rule_ran_in_a_case(reports):
    ran = {topic: set() for topic in TOPICS}
    for report in reports.values():
        for (topic, _), outcome in report.items():
            ran[topic].update(outcome.get("ran", ()))
    taken = {
        (api, form)
        for topic in TOPICS
        for api, form, line, adapter in migrated(topic)[1]
        if line in ran[topic] and (adapter is None or adapter in ran[topic])
    }
    untested = [
        f"{api}: {form.template.text}"
        for api, first in RULES.items()
        for rule in (first, first.later or first)
        for form in rule.forms
        if (api, form_key(rule, form)) not in taken and api not in CANNOT_RUN
    ]
    assert not untested, "\n".join(untested)


@pytest.mark.parametrize("python", [new_python, paddle3_python])
def test_helpers_that_a_layer_can_call_are_exported(python, tmp_path):
    """Only dygraph output is promised on Paddle 3."""
    topics = [t for t in TOPICS if t in WITH_LAYERS or (t in WITH_OPERATIONS and python is new_python)]
    files = [write_migrated(topic, tmp_path / topic) for topic in topics]
    command = [python(), "-B", "-W", "ignore", HERE / "harness" / "exporter.py", "report.json", *files]
    subprocess.run(command, cwd=tmp_path, env={**os.environ, "OMP_NUM_THREADS": "1"}, check=True)
    report = json.loads((tmp_path / "report.json").read_bytes())
    assert {"activate", "Conv2D", "FC", "MSELoss"} <= report.keys()
    assert {name: error for name, error in report.items() if error} == {}
