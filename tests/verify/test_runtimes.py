"""Building runtimes and adding packages, from small wheels in an index that each test sets up."""

import io
import os
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from paddle_migrate import MigrateError
from paddle_migrate.verify.old_code import examine
from paddle_migrate.verify.runtimes import pythons
from paddle_migrate.verify.runtimes.build import build, folder_of
from paddle_migrate.verify.runtimes.devices import Needs, choose
from paddle_migrate.verify.runtimes.installer import uv
from paddle_migrate.verify.runtimes.packages import Packages, add_packages, listed_in, with_well_known
from paddle_migrate.verify.runtimes.recipes import NEW
from paddle_migrate.verify.sides import Side

HERE = f"{sys.version_info.major}.{sys.version_info.minor}"
TINY = replace(NEW, paddle="engine==1", needs=("pinned==1",), pythons=(HERE,))
WHEELS = {"engine": ["1"], "pinned": ["1", "2"], "extra": ["1", "2"], "model": ["3"]}


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    """Named only in pip's own file, as a mirror is."""
    for name, versions in WHEELS.items():
        folder = tmp_path / "index" / name
        folder.mkdir(parents=True)
        needs = "Requires-Dist: paddlepaddle\nRequires-Dist: pinned\n" * (name == "model")
        for version in versions:
            with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
                info = f"{name}-{version}.dist-info"
                wheel.writestr(f"{name}.py", f"VERSION = {version}\n")
                wheel.writestr(
                    f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}"
                )
                wheel.writestr(
                    f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
                )
                wheel.writestr(f"{info}/RECORD", "")
        links = [f'<a href="{wheel.name}">{wheel.name}</a>' for wheel in folder.iterdir()]
        (folder / "index.html").write_text("\n".join(links))
    mirror = (tmp_path / "index").as_uri()
    (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = {mirror}\nfind-links = {tmp_path}/absent\n")
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "my cache"))
    return mirror


def versions(python, *modules, path=""):
    code = f"print(*(__import__(name).VERSION for name in {modules}))"
    return subprocess.check_output([python, "-c", code], env={"PYTHONPATH": str(path)}, text=True).split()


def test_pips_mirror_is_used_and_the_current_folders_uv_settings_are_not(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text('[tool.uv]\noverride-dependencies = ["pinned==2"]\n')
    monkeypatch.chdir(tmp_path)
    assert versions(build(TINY), "engine", "pinned") == ["1", "1"]


def test_pips_variable_wins_over_its_file_and_a_failure_keeps_its_reason(tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    monkeypatch.setenv("PIP_INDEX_URL", (tmp_path / "empty").as_uri())
    with pytest.raises(MigrateError, match=r"(?s)could not get engine==1.*engine.*not found.*--new-python"):
        build(TINY)


def test_a_wheel_of_paddles_own_index_is_taken_from_there_or_the_index_is_named(tmp_path):
    own = tmp_path / "own"
    own.mkdir()
    (tmp_path / "index/engine").rename(own / "engine")
    assert versions(build(replace(TINY, index=own.as_uri())), "engine") == ["1"]
    with pytest.raises(MigrateError, match=r"(?s)from file:.*/gone.*Only Paddle's own index has this wheel"):
        build(replace(TINY, index=(tmp_path / "gone").as_uri()))


@pytest.mark.parametrize("damage", [os.remove, lambda file: os.truncate(file, 0)])
def test_a_damaged_runtime_is_built_again(damage, capsys):
    python = build(TINY)
    assert (build(TINY), capsys.readouterr().err.count("Building")) == (python, 1)
    damage(next(folder_of(TINY).glob("lib/*/site-packages/pinned.py")))
    assert versions(build(TINY), "pinned") == ["1"]
    assert "It was damaged" in capsys.readouterr().err


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_gigabytes_are_named_and_asked_for(monkeypatch, capsys):
    large = replace(TINY, gigabytes=6)
    with pytest.raises(MigrateError, match=r"the card needs engine==1 .* about 6 GB: pass --yes"):
        build(large, "the card")
    monkeypatch.setattr("sys.stdin", Terminal("n\ny\n"))
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with pytest.raises(MigrateError, match="declined"):
        build(large, "the card")
    assert "about 6 GB" in capsys.readouterr().err
    assert not folder_of(large).exists()
    assert build(large, "the card").exists()


def test_an_unsupported_platform_is_told_so_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    with pytest.raises(MigrateError, match=r"paddlepaddle==1\.8\.5 has no wheel for \w+ aarch64"):
        choose("cpu", [Needs("new", "2.6"), Needs("old", "1.8")])
    assert not (tmp_path / "my cache").exists()


def test_a_python_that_cannot_be_fetched_keeps_the_reason(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("UV_PYTHON_INSTALL_MIRROR", tmp_path.as_uri())
    with pytest.raises(
        MigrateError, match=r"(?s)Python 3\.8\.2 is needed.*cpython-3\.8\.2.*`/\S+ python install"
    ):
        pythons.find_python(["3.8.2"], tmp_path / "pythons", "--old-python")


def test_a_projects_packages_are_added_beside_the_shared_runtime(tmp_path, capsys):
    (tmp_path / "base.txt").write_text("extra==1 \\\n  --hash=sha256:0\n-r requirements.txt\n", "utf-16")
    lines = ["-r base.txt", "-e .", "paddlepaddle==1.8.5", "pinned==2", "model==0.1  # gone", "absent"]
    (tmp_path / "requirements.txt").write_text("\n".join(lines))
    python = build(TINY)
    added = add_packages(python, Packages(listed=tuple(listed_in(tmp_path / "requirements.txt"))))
    assert versions(python, "extra", "model", "pinned", path=added) == ["1", "3", "1"]
    assert "absent is left out" in capsys.readouterr().err
    assert not any(folder_of(TINY).glob("lib/*/site-packages/extra.py"))


def test_a_package_that_came_from_a_file_as_in_conda_keeps_its_version(tmp_path):
    python = build(TINY)
    uv("pip", "install", "--python", python, tmp_path / "index/extra/extra-1-py3-none-any.whl")
    assert add_packages(python, Packages(listed=("extra",))) is None


def test_a_named_package_wins_or_stops_the_run():
    python = build(TINY)
    added = add_packages(python, Packages(("pinned==2", "extra==2"), ("extra==1",)))
    assert versions(python, "pinned", "extra", path=added) == ["2", "2"]
    assert versions(python, "pinned") == ["1"]
    with pytest.raises(MigrateError, match="could not add absent"):
        add_packages(python, Packages(("absent",)))


def test_well_known_packages_that_a_script_loads_are_added(tree):
    files = {
        "train.py": "import net, tqdm, unheard_of\nfrom sklearn import metrics",
        "net.py": "import pandas, matplotlib.pyplot",
        "tqdm.py": "",
        "unused.py": "import jieba",
    }
    root = tree({f"project/{name}": text for name, text in files.items()})
    imports = examine(Side(root / "project", Path("train.py")), root / "scratch").imports
    assert with_well_known(["Matplotlib==3.1"], imports) == ["Matplotlib==3.1", "pandas<3", "scikit-learn"]
