"""`--package`: an installed package is migrated where it is, and its installer's cache is not."""

import os
import subprocess
import sys
import venv

import pytest

NET = "import paddle.fluid as fluid\n\n\ndef f(x):\n    return fluid.layers.l2_normalize(x, 0)\n"
FILES = {"Seg/__init__.py": "raise SystemExit('imported')\n", "Seg/nets/net.py": NET, "other/net.py": NET}


@pytest.fixture
def install(tree):
    """Links the files from a cache into a new environment, as uv and conda do."""

    def into_environment(link):
        folder = tree({f"cache/{name}": text for name, text in FILES.items()} | {"Seg/checkout.py": NET})
        venv.create(folder / "env", symlinks=True)
        (site,) = folder.glob("env/lib/*/site-packages")
        for name in FILES:
            (site / name).parent.mkdir(parents=True, exist_ok=True)
            link(folder / "cache" / name, site / name)
        info = site.relative_to(folder) / "paddle_seg-1.dist-info"
        tree(
            {
                info / "METADATA": "Name: paddle-seg\n",
                info / "RECORD": "Seg/__init__.py,,\n",
                "env/.gitignore": "*",
            }
        )
        return folder, site, folder / "env/bin/python"

    return into_environment


@pytest.mark.parametrize(("link", "name"), [(os.link, "Seg"), (os.symlink, "paddle-seg")])
def test_a_package_is_migrated_and_undone_and_the_cache_keeps_its_bytes(install, cli, snapshot, link, name):
    folder, site, python = install(link)
    cache, before = snapshot(folder / "cache"), snapshot(site)
    assert cli("--package", name, "--python", python).status == 0
    changed = {path for path, content in snapshot(site).items() if before.get(path) != content}
    assert (changed, snapshot(folder / "cache")) == ({"Seg/nets/net.py", "Seg/fluid_compat.py"}, cache)
    assert "from .. import fluid_compat" in (site / "Seg/nets/net.py").read_text()
    assert cli("undo", "--package", name, "--python", python).status == 0
    assert (snapshot(site), snapshot(folder / "cache")) == (before, cache)


def test_a_package_in_a_folder_of_pips_target_option_is_a_library(tree, cli, monkeypatch):
    server = "from paddle import fluid\nx = fluid.data('x', [2])\nif __name__ == '__main__':\n    print(x)\n"
    files = {"kit/__init__.py": "", "kit/server.py": server, "kit-1.dist-info/METADATA": "Name: kit\n"}
    monkeypatch.setenv("PYTHONPATH", str(folder := tree(files)))
    assert cli("--package", "kit", "--python", sys.executable).status == 0
    assert "\nfluid_compat.leave_static_mode()" in (folder / "kit/server.py").read_text()


def test_all_modules_of_a_distribution_go_with_the_one_of_its_name(install, cli, monkeypatch):
    _, site, python = install(os.link)
    (site / "other-1.dist-info").mkdir()
    (site / "other-1.dist-info/METADATA").write_text("Name: other\n")
    (site / "other-1.dist-info/RECORD").write_text("other/net.py,,\nSeg/nets/net.py,,\n")
    monkeypatch.chdir(python.parent)
    assert cli("--package", "other", "--python", "./python").status == 0
    assert "paddle.fluid" not in (site / "other/net.py").read_text() + (site / "Seg/nets/net.py").read_text()


def test_a_module_of_the_same_name_earlier_on_the_path_is_not_the_distributions(install, cli, monkeypatch):
    folder, site, python = install(os.link)
    monkeypatch.setenv("PYTHONPATH", str(folder))
    (folder / "Seg/__init__.py").touch()
    assert cli("--package", "paddle-seg", "--python", python).status == 0
    assert (folder / "Seg/checkout.py").read_text() == NET != (site / "Seg/nets/net.py").read_text()


@pytest.mark.parametrize("name", ["paddle", "paddlepaddle_gpu", "some-build"])
def test_paddle_itself_is_refused_under_any_name(install, tree, cli, name):
    _, site, python = install(os.link)
    info = site / f"{name.replace('-', '_')}-2.4.dist-info"
    tree(
        {info / "METADATA": f"Name: {name}\n", info / "RECORD": "paddle/a.py,,\n", site / "paddle/a.py": NET}
    )
    run = cli("--package", name, "--python", python)
    assert (run.status, "is Paddle itself" in run.err) == (2, True)


def test_explain_prints_a_command_that_runs(install, tree):
    _, site, python = install(os.link)
    failed = subprocess.run([python, "-c", "import other.net"], capture_output=True, text=True)
    traceback = failed.stderr.replace("named 'paddle'", "named 'paddle.fluid'")
    tool = [sys.executable, "-m", "paddle_migrate"]
    said = subprocess.run([*tool, "explain", "-"], input=traceback, capture_output=True, text=True).stdout
    subprocess.run([*tool, *said.splitlines()[-1].split()[1:]], check=True)
    assert "paddle.fluid" not in (site / "other/net.py").read_text()


@pytest.mark.parametrize(
    "arguments",
    [
        ["--package", "nowhere"],
        ["--package", "paddle"],
        [".", "--package", "a"],
        ["--package", "a", "--python", "no"],
    ],
)
def test_a_bad_call_exits_2(tree, cli, arguments):
    tree({"net.py": NET})
    run = cli(*arguments)
    assert (run.status, run.err[:6]) == (2, "Error:")
