"""Run as a script: `confine.py FOLDER` has the kernel guard the real files, and becomes the planned command.

It stands alone, because a process with threads cannot enter a user namespace.
"""

import ctypes
import json
import os
import sys
from pathlib import Path

import landlock

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_BIND, _MS_REC, _MS_PRIVATE = 0x1000, 0x4000, 0x40000
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _READ_ONLY = 442, -100, 0x8000, 1
# The first version that stops `truncate`.
_LANDLOCK_ABI = 3

_libc = ctypes.CDLL(None, use_errno=True)


def _checked(result: int, what: str) -> None:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), what)


def _mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    paths = map(os.fsencode, (source, target, kind))
    _checked(_libc.mount(*paths, ctypes.c_ulong(flags), options.encode()), f"mount on {target}")


def _set_read_only(path: str, on: bool) -> None:
    change = (ctypes.c_uint64 * 4)(*((_READ_ONLY, 0) if on else (0, _READ_ONLY)))
    arguments = (
        _AT_FDCWD,
        os.fsencode(path),
        _AT_RECURSIVE * on,
        change,
        ctypes.c_size_t(ctypes.sizeof(change)),
    )
    _checked(_libc.syscall(_MOUNT_SETATTR, *arguments), "mount_setattr")


def _handle(path: Path | str) -> str:
    """A name that holds when mounts hide the path, and that needs no escaping in a mount's options."""
    return f"/proc/self/fd/{os.open(path, os.O_PATH)}"


def _enter_namespace() -> None:
    """Root does without a user namespace where it may, and so can still read other users' files."""
    user, group = os.geteuid(), os.getegid()
    if _libc.unshare(_CLONE_NEWNS) < 0:
        _checked(_libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNS), "unshare")
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    _mount("none", "/", flags=_MS_REC | _MS_PRIVATE)


def _mount_overlays(folder: Path, needed: list[str], wanted: list[str]) -> None:
    """Everything is read-only but the scratch folder and the overlays, whose writes go there."""
    _enter_namespace()
    scratch = str(folder.parent)
    _mount(scratch, scratch, flags=_MS_BIND)
    _set_read_only("/", True)
    _set_read_only("/proc", False)
    _set_read_only(scratch, False)
    writable = _handle(scratch)
    for number, tree in enumerate(needed + wanted):
        own = Path(writable, folder.name)
        upper, work = own / "files" / tree.lstrip("/"), own / "work" / str(number)
        try:
            upper.mkdir(parents=True, exist_ok=True)
            work.mkdir(parents=True)
            # Without extended attributes an overlay mounts, and fails later.
            os.setxattr(work, "user.paddle-migrate", b"")
            layers = f"lowerdir={_handle(tree)},upperdir={_handle(upper)},workdir={_handle(work)}"
            _mount("overlay", tree, "overlay", options=f"{layers},userxattr")
        except OSError:
            if tree in needed:
                raise
    _mount(writable, scratch, flags=_MS_BIND)


def _apply_landlock(folder: Path) -> None:
    if landlock.landlock_abi_version() < _LANDLOCK_ABI:
        raise OSError("this kernel's Landlock cannot stop a file from being truncated")
    access = landlock.FSAccess
    reading = access.EXECUTE | access.READ_FILE | access.READ_DIR | access.IOCTL_DEV
    rules = landlock.Ruleset(access.all() & ~reading)
    # Locks and loader workers need /dev/shm.
    rules.allow(folder.parent, *filter(os.path.isdir, ["/dev/shm"]))
    rules.allow("/dev", "/proc", rules=access.WRITE_FILE | access.TRUNCATE)
    rules.apply()


def main(folder: Path) -> None:
    plan = json.loads((folder / "plan.json").read_bytes())
    try:
        if plan["mode"] == "overlay":
            _mount_overlays(folder, plan["needed_trees"], plan["wanted_trees"])
        elif plan["mode"] == "landlock":
            _apply_landlock(folder)
        if plan["command"]:
            os.chdir(plan["working_folder"])
            os.execve(plan["command"][0], plan["command"], plan["environment"])
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
