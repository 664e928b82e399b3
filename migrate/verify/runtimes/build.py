"""The real Paddle runtimes, each built once into the user's cache."""

import hashlib
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path
from rich.console import Console
from uv import find_uv_bin

from ...errors import MigrateError
from .pythons import conda_create, find_conda, find_python


@dataclass(frozen=True)
class Recipe:
    """`paddle` is installed without its declared needs, and `needs` in their place."""

    paddle: str
    needs: tuple[str, ...]
    pythons: tuple[str, ...]
    flag: str
    conda_libraries: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        digest = hashlib.sha256(repr(self).encode()).hexdigest()[:8]
        return cache_folder() / f"{self.paddle.replace('==', '-')}-{digest}"


# Both sides get these, so that a script's own imports work on both or on neither.
_COMMON = ("astor", "nltk", "pillow", "prettytable", "pyyaml", "requests", "setuptools", "six")

# 1.8.5 does not import with the newest protobuf or NumPy that its metadata admits, and the
# OpenCV that it asks for needs X11 libraries.
OLD = Recipe(
    paddle="paddlepaddle==1.8.5",
    needs=(
        *_COMMON,
        *("decorator==4.4.2", "funcsigs", "gast==0.3.3", "numpy==1.19.5", "objgraph"),
        *("opencv-python-headless==4.2.0.34", "protobuf==3.20.3", "scipy==1.7.3"),
    ),
    pythons=("3.8",),
    flag="--old-python",
)
# With protobuf 7, 2.6.2's fleet crashes.
NEW = Recipe(
    paddle="paddlepaddle==2.6.2",
    needs=(
        *_COMMON,
        *("decorator", "httpx", "numpy==1.26.4", "opencv-python-headless==4.10.0.84"),
        *("opt-einsum==3.3.0", "protobuf>=3.20.2,<7", "scipy"),
    ),
    pythons=("3.11", "3.12", "3.10", "3.9"),
    flag="--new-python",
)
# The GPU wheels load CUDA's libraries at run time, but neither bundle nor declare them.
OLD_GPU = replace(
    OLD, paddle="paddlepaddle-gpu==1.8.5.post107", conda_libraries=("cudatoolkit=10.0", "cudnn=7.6")
)
NEW_GPU = replace(
    NEW,
    paddle="paddlepaddle-gpu==2.6.2",
    needs=(
        *NEW.needs,
        "nvidia-cudnn-cu11==8.6.0.163",
        *(
            f"nvidia-{library}-cu11"
            for library in ("cublas", "cuda-nvrtc", "cuda-runtime", "cufft", "curand", "cusolver", "cusparse")
        ),
    ),
)


def cache_folder() -> Path:
    return user_cache_path("paddle-migrate") / "runtimes"


def library_folder(python: Path) -> Path:
    """Where a GPU runtime keeps CUDA's libraries, under the names that Paddle loads."""
    return python.parent.parent / "cuda-libraries"


def _run(command: Sequence[str | Path], recipe: Recipe) -> None:
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise MigrateError(
            f"could not install {recipe.paddle}:\n{done.stderr.strip()[-1500:]}\n"
            f"To use an interpreter that already has it, pass {recipe.flag}."
        )


def _link_cuda_libraries(folder: Path) -> None:
    """Paddle asks for `libcudnn.so`, and the packages hold only `libcudnn.so.8`."""
    links = library_folder(folder / "bin/python")
    for library in [*folder.glob("lib/*/site-packages/nvidia/*/lib/*.so*"), *folder.glob("conda/lib/*.so*")]:
        if library.name.startswith(("libcu", "libnv")):
            links.mkdir(exist_ok=True)
            for name in {library.name, library.name.partition(".so")[0] + ".so"}:
                if not (links / name).is_symlink():
                    (links / name).symlink_to(library)


def _install(recipe: Recipe, console: Console) -> None:
    uv, folder = find_uv_bin(), recipe.folder
    conda = find_conda()
    if recipe.conda_libraries and not conda:
        raise MigrateError(f"{recipe.paddle} needs CUDA 10 libraries from conda, which is not on the PATH")
    base = find_python(recipe.pythons, cache_folder() / "pythons", recipe.flag)
    pip_install = [uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", str(folder)]
    steps = [
        (
            f"a virtual environment on {base}",
            [uv, "venv", "--no-project", "--python", str(base), str(folder)],
        ),
        (recipe.paddle, [*pip_install, "--no-deps", recipe.paddle]),
        ("its dependencies", [*pip_install, *recipe.needs]),
    ]
    if conda and recipe.conda_libraries:
        steps.append(("CUDA's libraries", conda_create(conda, folder / "conda", recipe.conda_libraries)))
    shutil.rmtree(folder, ignore_errors=True)
    console.print(f"Building a runtime for {recipe.paddle} in {folder}. This happens once.")
    for number, (what, command) in enumerate(steps, 1):
        console.print(f"  [{number}/{len(steps)}] {what}")
        with console.status("installing"):
            _run(command, recipe)
    _link_cuda_libraries(folder)


def build(recipe: Recipe) -> Path:
    """The runtime's interpreter. A build that was cut short has no marker, and starts again."""
    python, marker = recipe.folder / "bin/python", recipe.folder / "ready"
    if marker.exists() and python.exists():
        return python
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        with FileLock(cache_folder() / "lock"):
            if not (marker.exists() and python.exists()):
                _install(recipe, Console(stderr=True, markup=False, highlight=False, soft_wrap=True))
                marker.touch()
    except OSError as error:
        raise MigrateError(f"could not build a runtime in {cache_folder()}: {error}") from error
    return python


def old_python() -> Path:
    """An interpreter with Paddle 1.8.5 for the CPU."""
    return build(OLD)


def new_python() -> Path:
    """An interpreter with Paddle 2.6.2 for the CPU."""
    return build(NEW)
