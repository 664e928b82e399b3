"""The real Paddle runtimes, each built once into the user's cache."""

import platform
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
from rich.console import Console

from ...errors import MigrateError
from .cache import cache_folder, ensure, folder_for, is_intact
from .installer import InstallError, uv
from .pythons import conda_create, find_conda, find_python
from .recipes import NEW, OLD, PADDLE_3, Recipe


def folder_of(recipe: Recipe) -> Path:
    contents = recipe.needs, recipe.index, recipe.conda_libraries
    return folder_for(recipe.paddle.replace("==", "-"), contents)


def library_folder(python: Path) -> Path:
    """Where a runtime keeps CUDA's libraries, under the names that Paddle loads."""
    return python.parent.parent / "cuda-libraries"


def _link_cuda_libraries(folder: Path) -> None:
    """Paddle asks for `libcudnn.so`, and the packages hold only `libcudnn.so.8`."""
    links = library_folder(folder / "bin/python")
    for library in [*folder.glob("lib/*/site-packages/nvidia/*/lib/*.so*"), *folder.glob("conda/lib/*.so*")]:
        if library.name.startswith(("libcu", "libnv")):
            links.mkdir(exist_ok=True)
            for name in {library.name, library.name.partition(".so")[0] + ".so"}:
                if not (links / name).is_symlink():
                    (links / name).symlink_to(library)


def check_machine(recipe: Recipe) -> None:
    """Refuses what is bound to fail, before anything is downloaded."""
    here = f"{platform.system()} {platform.machine()}"
    if here not in recipe.platforms:
        raise MigrateError(
            f"{recipe.paddle} has no wheel for {here}. Verify on Linux x86_64, as in a container, "
            f"or name an interpreter that has your own build with {recipe.flag}"
        )
    if recipe.conda_libraries and not find_conda() and not is_intact(folder_of(recipe)):
        raise MigrateError(
            f"{recipe.paddle} needs CUDA 10 libraries from conda-forge: put conda, mamba or micromamba "
            f"on the PATH, or name an interpreter that has it with {recipe.flag}"
        )


def _ask_to_download(recipe: Recipe, purpose: str, agreed: bool) -> None:
    need = f"{purpose} needs {recipe.paddle} with its CUDA libraries, about {recipe.gigabytes} GB"
    if agreed:
        click.echo(f"{need[0].upper()}{need[1:]}.", err=True)
    elif not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise MigrateError(f"{need}: pass --yes to download them, or name an interpreter with {recipe.flag}")
    elif not click.confirm(f"{need[0].upper()}{need[1:]}, in {cache_folder()}. Download them?", err=True):
        raise MigrateError(f"the download of {recipe.paddle} was declined")


def _install(recipe: Recipe, is_repair: bool) -> None:
    folder, console = folder_of(recipe), Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    base = find_python(recipe.pythons, cache_folder() / "pythons", recipe.flag)
    options = ["--compile-bytecode", "--python", str(folder)]
    if is_repair:
        options.append("--no-cache")  # uv links files from its own cache, which therefore shares the damage.
    install = partial(uv, "pip", "install", "--quiet", *options)
    source = ["--index", recipe.index] if recipe.index else ["--no-deps"]
    wheel = f"{recipe.paddle} from {recipe.index}" if recipe.index else recipe.paddle
    steps: dict[str, Callable[[], object]] = {
        f"a virtual environment on {base}": partial(uv, "venv", "--no-project", "--python", base, folder),
        wheel: partial(install, *source, recipe.paddle),
        "its dependencies": partial(install, *recipe.needs),
    }
    if recipe.conda_libraries:
        steps["CUDA's libraries"] = partial(conda_create, folder / "conda", recipe.conda_libraries)
    why = "It was damaged." if is_repair else "This happens once."
    console.print(f"Building a runtime for {recipe.paddle} in {folder}. {why}")
    for number, (what, step) in enumerate(steps.items(), 1):
        console.print(f"  [{number}/{len(steps)}] {what}")
        try:
            with console.status("installing"):
                step()
        except InstallError as error:
            lines = [f"the runtime for {recipe.paddle} could not get {what}:", str(error)]
            if what == wheel and recipe.index:
                lines.append("Only Paddle's own index has this wheel, and no mirror of PyPI.")
            lines.append(f"To use an interpreter that already has it, pass {recipe.flag}")
            raise MigrateError("\n".join(lines)) from error
    _link_cuda_libraries(folder)


def build(recipe: Recipe, purpose: str = "verifying", agreed: bool = False) -> Path:
    """The runtime's interpreter. Gigabytes are downloaded only if the user has `agreed`, or agrees now."""

    def fill(is_repair: bool) -> None:
        check_machine(recipe)
        if recipe.gigabytes:
            _ask_to_download(recipe, purpose, agreed)
        _install(recipe, is_repair)

    ensure(folder_of(recipe), fill)
    return folder_of(recipe) / "bin/python"


def old_python() -> Path:
    """An interpreter with Paddle 1.8.5 for the CPU."""
    return build(OLD)


def new_python() -> Path:
    """An interpreter with Paddle 2.6.2 for the CPU."""
    return build(NEW)


def paddle3_python() -> Path:
    """An interpreter with Paddle 3.3.1 for the CPU."""
    return build(PADDLE_3)
