"""Which folders get an overlay, and what its upper layer holds at the start."""

import os
import stat
import tempfile
from pathlib import Path

import psutil

from ..sides import Side

# They stay read-only. A socket cannot be reached through an overlay.
_SYSTEM_FOLDERS = {"boot", "dev", "proc", "run", "snap", "sys"}


def _real_place(side: Side, name: str) -> Path:
    return (side.root / name).parent.resolve() / Path(name).name


def _widest_tree(folder: Path, mounts: set[Path]) -> Path | None:
    """The kernel refuses an overlay on a folder that has other mounts below it."""
    trees = (*reversed(folder.parents), folder)
    return next((tree for tree in trees if not any(tree in mount.parents for mount in mounts)), None)


def trees_to_cover(side: Side) -> tuple[list[str], list[str]]:
    """Those that hold the side's own files, and others in which scripts tend to write."""
    mounts = {Path(partition.mountpoint) for partition in psutil.disk_partitions(all=True)}
    needed = set()
    for folder in {side.root, *(_real_place(side, name).parent for name in side.overlay)}:
        if not (tree := _widest_tree(folder, mounts)):
            raise OSError(f"another file system is mounted inside {folder}")
        needed.add(tree)
    owner = side.root.stat()
    if os.geteuid() and (owner.st_uid, owner.st_gid) != (os.geteuid(), os.getegid()):
        raise OSError(f"{side.root} belongs to another user or group, whose files an overlay cannot change")
    others = [Path.home(), Path.cwd(), Path(tempfile.gettempdir()), Path("/dev/shm")]
    others += [top for top in Path("/").iterdir() if top.name not in _SYSTEM_FOLDERS]
    wanted = {_widest_tree(folder.resolve(), mounts) for folder in others if os.path.isdir(folder)}
    return sorted(map(str, needed)), sorted(str(tree) for tree in wanted - needed if tree)


def fill_upper_layer(side: Side, upper: Path) -> None:
    (upper / side.root.relative_to("/")).mkdir(parents=True)
    for name, content in side.overlay.items():
        real = _real_place(side, name)
        place = upper / real.relative_to("/")
        place.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            # This is how an overlay marks a deleted file.
            os.mknod(place, stat.S_IFCHR)
        else:
            place.write_bytes(content)
            if real.exists():
                place.chmod(real.stat().st_mode)


def hides_real_folder(folder: Path) -> bool:
    """True for a folder of the upper layer that was deleted and made again."""
    try:
        return os.getxattr(folder, "user.overlay.opaque") == b"y"
    except OSError:
        return False
