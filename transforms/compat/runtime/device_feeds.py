"""Dealing a batch out to devices, and joining their results."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle


def with_lengths(array: Any, lengths: list[list[int]]) -> Any:
    tensor = paddle.base.LoDTensor()
    tensor.set(array, paddle.CPUPlace())
    tensor.set_recursive_sequence_lengths(lengths)
    return tensor


def split_batch(batch: Any, count: int) -> list[Any]:
    """Up to `count` parts of equal size, apart from the last. Sequences stay whole."""
    array = np.atleast_1d(np.array(batch))
    levels = batch.lod() if isinstance(batch, paddle.base.LoDTensor) else []
    size = len(levels[0]) - 1 if levels else len(array)
    width = -(-size // count)
    parts = []
    for first in range(0, size, width):
        start, end, lengths = first, min(first + width, size), []
        for offsets in levels:
            lengths.append(np.diff(offsets[start : end + 1]).tolist())
            start, end = offsets[start], offsets[end]
        parts.append(with_lengths(array[start:end], lengths) if levels else array[start:end])
    return parts


def split_feed(feed: dict[str, Any], count: int, block: Any) -> list[dict[str, Any]]:
    """One feed for each device that gets a part. All get a persistable of one row, such as a rate."""
    parts = {name: split_batch(value, count) for name, value in feed.items()}
    whole = {
        name: parts.pop(name)[0] for name in feed if block.var(name).persistable and len(parts[name]) == 1
    }
    sizes = {name: len(values) for name, values in parts.items()}
    if len(set(sizes.values())) > 1:
        raise ValueError(f"The inputs split into different numbers of parts: {sizes}.")
    devices = range(max(sizes.values(), default=count))
    return [{**whole, **{name: values[device] for name, values in parts.items()}} for device in devices]


def as_portable(result: Any) -> Any:
    """A fetched tensor as its array and sequence lengths, which can go to another process."""
    if isinstance(result, (list, paddle.base.LoDTensorArray)):
        return [as_portable(entry) for entry in result]
    return np.atleast_1d(np.array(result)), result.recursive_sequence_lengths()


def join_results(results: list[Any]) -> Any:
    """One tensor from what `as_portable` made of each device's result."""
    if isinstance(results[0], list):
        return [join_results(list(entries)) for entries in zip(*results)]
    arrays, lengths = zip(*results)
    return with_lengths(np.concatenate(arrays), [np.concatenate(level).tolist() for level in zip(*lengths)])
