"""The built wheel works away from the checkout."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
RUN = "import paddle_migrate.cli as cli; print(cli.__file__); cli.main(['net.py'])"


def test_the_wheel_holds_all_that_a_run_needs(tmp_path):
    source, site, project = tmp_path / "source", tmp_path / "site", tmp_path / "project"
    for name in ("migrate", "transforms", "samples"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, source], check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    for folder, installed in (("migrate", "paddle_migrate"), ("transforms", "paddle_migrate/transforms")):
        files = [path.relative_to(source / folder) for path in (source / folder).rglob("*.*")]
        assert [
            file for file in files if file.suffix != ".pyi" and not (site / installed / file).exists()
        ] == []
    assert (site / "paddle_migrate/samples/unet/train.py").exists()

    project.mkdir()
    (project / "net.py").write_text(
        "from paddle import fluid\ndef f(x):\n    return fluid.layers.cos_sim(x, x)\n"
    )
    (project / "transforms.py").write_text("raise SystemExit('the user has a module of this name')\n")
    command = [sys.executable, "-c", f"import sys; sys.path.insert(1, {str(site)!r}); {RUN}"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"{site / 'paddle_migrate/cli/__init__.py'}\n"), done.stderr
    assert "def cos_sim(" in (project / "fluid_compat.py").read_text()
