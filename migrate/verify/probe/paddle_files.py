"""The files that Paddle's own data sets download and read, and that its operators use in dygraph."""

from __future__ import annotations

import os
import re
from typing import Any

from paddle.dataset import common

from .files import FileGuard
from .record import LOAD_OPS, SAVE_OPS
from .runtime import base, core, intercept

_PIPE_COMMAND = re.compile(r'pipe_command: "(.*)"')


def install(folder: str, files: FileGuard) -> None:
    def download(original: Any, url: str, module_name: str, md5sum: str, save_name: str | None = None) -> Any:
        """What the user's cache lacks is downloaded once, for all runs of this verification."""
        home = common.DATA_HOME
        if not os.path.exists(os.path.join(home, module_name, save_name or url.split("/")[-1])):
            common.DATA_HOME = os.path.join(os.path.dirname(folder), "downloads")
        try:
            return original(url, module_name, md5sum, save_name)
        finally:
            common.DATA_HOME = home

    def set_files(original: Any, dataset: Any, paths: list[str]) -> None:
        original(dataset, [files.route(path, writing=False) for path in paths])

    def describe_feed(original: Any, dataset: Any, description: str) -> None:
        """C++ starts this command, so no audit hook sees it. `cat` is the default."""
        command = _PIPE_COMMAND.search(description)
        if command and command[1] != "cat" and not files.allows_programs:
            files.refuse_program(command[1])
        original(dataset, description)

    def trace(
        original: Any, tracer: Any, type: str, inputs: Any, outputs: Any, attrs: Any, *rest: Any, **more: Any
    ) -> Any:
        if type in SAVE_OPS | LOAD_OPS:
            attrs = {**attrs, "file_path": files.route(attrs["file_path"], type in SAVE_OPS)}
        return original(tracer, type, inputs, outputs, attrs, *rest, **more)

    intercept(common, "download", download)
    intercept(base.dygraph.tracer.Tracer, "trace_op", trace)
    intercept(core.Dataset, "set_filelist", set_files)
    intercept(core.Dataset, "set_data_feed_desc", describe_feed)
