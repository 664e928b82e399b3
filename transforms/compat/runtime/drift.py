"""What Python and the libraries round Paddle have dropped or changed."""

from __future__ import annotations

import collections
import inspect
import logging
import sys
from typing import Any

import numpy as np


def release_root_logger() -> None:
    """Undoes what importing Paddle does to the root logger: it sets a level and adds a handler."""
    # A later import would take the logger again.
    import paddle  # noqa: F401

    root = logging.getLogger()
    for handler in root.handlers[:1]:
        if "[%(levelname)8s] %(filename)s:%(lineno)s" in getattr(handler.formatter, "_fmt", ""):
            root.removeHandler(handler)
            root.setLevel(logging.WARNING)


def ragged_array(rows: Any) -> Any:
    """`np.array(rows)` as before NumPy 1.24: rows of different lengths give an array of objects."""
    try:
        return np.array(rows)
    except ValueError:
        return np.array(rows, dtype=object)


def as_ragged_array(rows: Any) -> Any:
    """The same for `np.asarray`, which does not copy an array."""
    return np.asarray(rows) if isinstance(rows, np.ndarray) else ragged_array(rows)


def appended(table: Any, other: Any, *args: Any, **kwargs: Any) -> Any:
    """`append` of a DataFrame or a Series, which left in pandas 2. Anything else has its own."""
    import pandas as pd

    if not isinstance(table, (pd.DataFrame, pd.Series)):
        return table.append(other, *args, **kwargs)
    parts = list(other) if isinstance(other, (list, tuple)) else [other]
    if isinstance(table, pd.DataFrame) and not all(isinstance(part, pd.DataFrame) for part in parts):
        if isinstance(other, dict):  # It went by way of a Series, whose numbers have one type.
            parts = [pd.Series(other).sort_index()]
        parts = [pd.DataFrame(parts)]
    if isinstance(table, pd.DataFrame) and table.empty:  # Columns without rows left floats as floats.
        kinds = {name: kind for part in parts for name, kind in part.dtypes.items() if kind.kind == "f"}
        table = table.astype({name: kind for name, kind in kinds.items() if name in table})
    options = dict(zip(("ignore_index", "verify_integrity", "sort"), args), **kwargs)
    return pd.concat([table, *parts], **options)


def column_or_rows(table: Any, period: str) -> Any:
    """`table[period]` as before pandas 2: the column of that name, or else the rows of that time."""
    return table[period] if period in table else table.loc[period]


def of_numbers(table: Any, statistic: str, *args: Any, **kwargs: Any) -> Any:
    """A statistic such as "mean" as before pandas 2, which left out the columns of text."""
    try:
        return getattr(table, statistic)(*args, **kwargs)
    except (TypeError, ValueError):
        return getattr(table, statistic)(*args, numeric_only=True, **kwargs)


def sum_of_numbers(groups: Any) -> Any:
    """`groups.sum()` as before pandas 2, which joined columns of text only where there were no others."""
    sums = groups.sum(numeric_only=True)
    keys = 0 if groups.as_index else groups.size().shape[1] - 1
    return sums if len(sums.columns) > keys else groups.sum()


def value_counts(values: Any, *args: Any, **kwargs: Any) -> Any:
    """Before pandas 2 the counts of a column had its name, and their index had none."""
    counts = values.value_counts(*args, **kwargs)
    if hasattr(values, "columns"):
        return counts.rename(None)
    if counts.index.nlevels > 1:
        return counts.rename(counts.index.names[-1])
    return counts.rename(values.name).rename_axis(None)


def window_name(window: Any) -> Any:
    """SciPy now knows the window "hanning" only as "hann"."""
    return "hann" if isinstance(window, str) and window == "hanning" else window


def compare_ssim(
    X: Any,
    Y: Any,
    win_size: Any = None,
    gradient: bool = False,
    data_range: Any = None,
    multichannel: bool = False,
    **options: Any,
) -> Any:
    """As before scikit-image 0.18, which took floats to range from -1 to 1."""
    from skimage.metrics import structural_similarity

    if data_range is None and X.dtype.kind == "f":
        data_range = 2
    options.update(win_size=win_size, gradient=gradient, data_range=data_range)
    return structural_similarity(X, Y, channel_axis=-1 if multichannel else None, **options)


def getargspec(function: Any) -> Any:
    """`inspect.getargspec`, which left in Python 3.11."""
    spec = collections.namedtuple("spec", "args varargs keywords defaults")
    return spec(*inspect.getfullargspec(function)[:4])


def resource_filename(module: str, name: str) -> str:
    """The path of a file beside a module, as pkg_resources gave it until setuptools 82."""
    import importlib
    import os

    return os.path.join(os.path.dirname(str(importlib.import_module(module).__file__)), *name.split("/"))


def load_source(name: str, pathname: str) -> Any:
    """`imp.load_source`, which left in Python 3.12."""
    import importlib.machinery
    import importlib.util

    loader = importlib.machinery.SourceFileLoader(name, pathname)
    spec: Any = importlib.util.spec_from_loader(name, loader)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def text_size(draw: Any, text: str, font: Any = None, *args: Any, **kwargs: Any) -> Any:
    """`ImageDraw.textsize`, which left in Pillow 10: the width and the height."""
    return draw.textbbox((0, 0), text, font, None, *args, **kwargs)[2:]


def size_in_font(font: Any, text: str, **kwargs: Any) -> Any:
    """A font's `getsize`, which left in Pillow 10: the width and the height."""
    return font.getbbox(text, **kwargs)[2:]


def bytescale(data: Any, cmin: Any = None, cmax: Any = None, high: int = 255, low: int = 0) -> Any:
    """`scipy.misc.bytescale`: stretches any array but one of bytes over the range from `low` to `high`."""
    if data.dtype == np.uint8:
        return data
    least = data.min() if cmin is None else cmin
    span = (data.max() if cmax is None else cmax) - least
    stretched = (data - least) * (float(high - low) / (span or 1)) + low
    return (stretched.clip(low, high) + 0.5).astype(np.uint8)


def toimage(
    arr: Any, high: int = 255, low: int = 0, cmin: Any = None, cmax: Any = None, mode: Any = None
) -> Any:
    """`scipy.misc.toimage`: the first axis of length 3, or else 4, holds the channels."""
    from PIL import Image

    data = np.asarray(arr)
    if mode == "F":
        return Image.fromarray(data.astype(np.float32))
    if data.ndim == 3:
        data = np.moveaxis(data, data.shape.index(3 if 3 in data.shape else 4), -1)
    return Image.fromarray(np.ascontiguousarray(bytescale(data, cmin, cmax, high, low)))


def imsave(name: Any, arr: Any, format: str | None = None) -> None:
    """`scipy.misc.imsave`: values that are not bytes are stretched from the least to the greatest."""
    from PIL import Image

    Image.fromarray(bytescale(np.asarray(arr))).save(name, format)


def imread(name: Any, flatten: bool = False, mode: str | None = None) -> Any:
    """`scipy.misc.imread`: a palette becomes colours, and `flatten` gives grey levels as floats."""
    from PIL import Image

    with Image.open(name) as file:
        colours = "RGBA" if "transparency" in file.info else "RGB"
        picture = file.convert(mode or {"P": colours, "1": "L"}.get(file.mode, file.mode))
    return np.array(picture.convert("F") if flatten else picture)


def imresize(arr: Any, size: Any, interp: str = "bilinear", mode: str | None = None) -> Any:
    """`scipy.misc.imresize`: `size` is a percentage, a fraction, or the height and the width."""
    from PIL import Image

    picture = toimage(arr, mode=mode)
    if np.ndim(size) == 0:
        factor = size / 100 if isinstance(size, (int, np.integer)) else size
        size = [int(side * factor) for side in picture.size[::-1]]
    method = getattr(Image, {"cubic": "bicubic"}.get(interp, interp).upper())
    return np.array(picture.resize((size[1], size[0]), method))
