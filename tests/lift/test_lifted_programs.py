"""Lifted programs print the numbers of 1.8.5, and lifted models behave as Layers, on 2.6.2 and on 3.3.1."""

import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import paddle_migrate
from paddle_migrate.verify.runtimes.build import new_python, old_python, paddle3_python

HERE = Path(__file__).parent
SAMPLE = HERE.parent.parent / "samples" / "unet"
FOLDERS = {
    file.parent.name: file.parent
    for file in sorted(
        [*HERE.glob("programs/*/expected.txt"), *HERE.parent.glob("whole/programs/lift_*/expected.txt")]
    )
}
# Each is run on 1.8.5 too, and takes `weights.py` with it.
SMALL = {file.stem: file for file in sorted(HERE.glob("programs/small/*.py")) if file.stem != "weights"}
LIBRARY = HERE / "programs" / "library"
IN_SIGHT = (
    "lift_class lift_functions reader_loop old_checkpoint fetches_as_numbers_in_a_loop column_beside_a_label "
    "flat_state_in_a_loop"
)
NUMBER = re.compile(r"(?<![\w.])[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?")
ENVIRONMENT = {**os.environ, "OMP_NUM_THREADS": "1", "CPU_NUM": "1", "PYTHONDONTWRITEBYTECODE": "1"}
PYTHONS = {"2.6.2": new_python, "3.3.1": paddle3_python}


def run_all(python, scripts):
    command = [python, "-W", "ignore", HERE / "forks.py", *scripts]
    subprocess.run(command, env=ENVIRONMENT, capture_output=True, check=True, timeout=600)


@pytest.fixture(scope="module")
def lifted(tmp_path_factory):
    """A folder with each program as lifted, and the plans."""
    root = tmp_path_factory.mktemp("lifted")
    for name, folder in {**FOLDERS, "library": LIBRARY}.items():
        shutil.copytree(folder, root / name)
    for name, file in SMALL.items():
        (root / name).mkdir()
        shutil.copy(file, root / name / "main.py")
        shutil.copy(file.with_name("weights.py"), root / name)
    run_all(old_python(), [*root.glob("*/prepare.py.txt"), *(root / name / "main.py" for name in SMALL)])
    for name in SMALL:
        (root / name / "printed.txt").rename(root / name / "expected.txt")
        shutil.rmtree(root / name / "exported", ignore_errors=True)
    plans = {folder.name: paddle_migrate.plan(folder, to="dygraph") for folder in root.iterdir()}
    for plan in plans.values():
        plan.apply()
    shutil.copy(root / "library" / "use.py.txt", root / "library" / "main.py")
    return root, plans


@pytest.fixture(scope="module")
def printed(lifted, tmp_path_factory):
    copies = {version: tmp_path_factory.mktemp("run") / version for version in PYTHONS}

    def run(version):
        shutil.copytree(lifted[0], copies[version])
        run_all(PYTHONS[version](), copies[version].glob("*/main.py"))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run, PYTHONS))
    return lambda version, name: (copies[version] / name / "printed.txt").read_text()


def labelled_numbers(output):
    lines = [line for line in output.splitlines() if line.startswith("OUT ")]
    return [(line.split()[1], [float(word) for word in NUMBER.findall(line)]) for line in lines]


@pytest.mark.parametrize("version", PYTHONS)
@pytest.mark.parametrize("name", [*FOLDERS, *SMALL])
def test_program_prints_its_old_numbers(lifted, printed, name, version):
    old = (lifted[0] / name / "expected.txt").read_text()
    expected = labelled_numbers(old)
    assert expected and "Traceback" not in old, old
    assert lifted[1][name].exit_code == 0, lifted[1][name].findings
    assert "Traceback" not in printed(version, name), printed(version, name)
    assert labelled_numbers(printed(version, name)) == [
        (label, pytest.approx(numbers, rel=2e-4, abs=2e-6)) for label, numbers in expected
    ]


@pytest.mark.parametrize("name", FOLDERS)
def test_program_is_eager_and_keeps_its_comments(lifted, name):
    root = lifted[0]
    for original in FOLDERS[name].glob("*.py"):
        assert not re.search(
            r"enable_static|\.Executor|paddle\.static\.(?!name_scope|cpu_places)",
            (root / name / original.name).read_text(),
        )
    before, after = (
        "".join(f.read_text() for f in folder.glob("*.py")) for folder in (FOLDERS[name], root / name)
    )
    assert all(comment in after for comment in re.findall("# .*", before))
    assert paddle_migrate.plan(root / name, to="dygraph").changes == ()


@pytest.mark.parametrize("name", IN_SIGHT.split())
def test_a_graph_that_is_run_in_sight_gets_an_explicit_loop(lifted, name):
    text = (lifted[0] / name / "main.py").read_text()
    assert ".backward()" in text and "Runner" not in text


def test_a_script_that_exports_gets_an_explicit_loop(lifted):
    folder = lifted[0] / "export_from_a_loop"
    text = (folder / "main.py").read_text()
    assert ".backward()" in text and "export_function(" in text and "section" not in text
    assert paddle_migrate.plan(folder, to="dygraph").changes == ()


@pytest.mark.parametrize("name", ["lift_class", "several_files", "reader_loop"])
def test_a_project_that_was_migrated_earlier_is_lifted_alike(lifted, name, tmp_path):
    folder = shutil.copytree(FOLDERS[name], tmp_path / name)
    paddle_migrate.plan(folder).apply()
    paddle_migrate.plan(folder, to="dygraph").apply()
    for original in FOLDERS[name].glob("*.py"):
        assert (folder / original.name).read_text() == (lifted[0] / name / original.name).read_text()


@pytest.mark.parametrize("version", PYTHONS)
def test_models_behave_as_layers(printed, version):
    checks = re.findall(r"def (check_\w+)", (LIBRARY / "use.py.txt").read_text())
    assert printed(version, "library").split() == checks, printed(version, "library")


def test_the_sample_declares_its_sublayers_and_is_the_same(cli, tmp_path):
    out = tmp_path / "unet"
    run = cli(SAMPLE, "--to", "dygraph", "--out", out, "--verify", "train.py")
    assert run.status == 0, run.err
    assert run.err.splitlines()[-1].startswith("same")
    model, script = (out / "model.py").read_text(), (out / "train.py").read_text()
    assert set(re.findall(r"fluid_compat\.(\w+)", model)) == {"leaky_relu_of"}
    assert "self.level2 = DoubleConv(width, width * 2)" in model
    assert "for batch in fluid_compat.batches(reader):" in script
