"""Beam search in a While. The outer level counts the rows of each source, and the inner their children."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle

from .basics import Tensor
from .lift_lengths import as_arrays, levels_of, noted_levels, with_levels


def eager_beam_search(
    pre_ids: Tensor,
    pre_scores: Tensor,
    ids: Tensor,
    scores: Tensor,
    beam_size: int,
    end_id: int,
    level: int = 0,
    is_accumulated: bool = True,
    name: str | None = None,
    return_parent_idx: bool = False,
) -> tuple[Tensor, ...]:
    """One step: the ids and scores that stay in each beam, and if asked the row that each came from."""
    levels = levels_of(next((x for x in (scores, pre_ids) if noted_levels(x)), pre_scores))
    counts = levels[-1]
    for outer in reversed(levels[level:-1]):
        counts = paddle.to_tensor([part.sum() for part in as_arrays(counts, outer)], "int64")
    last_ids, last_scores, totals = pre_ids.numpy().ravel(), pre_scores.numpy().ravel(), scores.numpy()
    totals = totals if is_accumulated else last_scores[:, None] + np.log(totals)
    words = np.indices(totals.shape)[1] if ids is None else ids.numpy()
    kept = []
    for rows in as_arrays(paddle.arange(len(last_ids)), counts):
        candidates = []
        for row in rows.tolist():
            has_ended = last_ids[row] == end_id
            pairs = [(last_scores[row], end_id)] if has_ended else zip(totals[row], words[row])
            candidates += [(score, row, word) for score, word in pairs]
        best = sorted(candidates, key=lambda candidate: candidate[:2], reverse=True)[:beam_size]
        if any(last_ids[row] != end_id for _, row, _ in best):
            kept += sorted(best, key=lambda candidate: candidate[1])
    parents = np.array([row for _, row, _ in kept], "int32")
    levels = [counts, paddle.to_tensor(np.bincount(parents, minlength=len(last_ids)), "int64")]
    new_ids = paddle.to_tensor(np.array([word for _, _, word in kept], "int64").reshape(-1, 1))
    new_scores = paddle.to_tensor(np.array([score for score, _, _ in kept], totals.dtype).reshape(-1, 1))
    results = with_levels(new_ids, levels, "beam_search"), with_levels(new_scores, levels)
    return (*results, paddle.to_tensor(parents)) if return_parent_idx else results


def eager_beam_search_decode(
    ids: Any, scores: Any, beam_size: int, end_id: int, name: str | None = None
) -> tuple[Tensor, ...]:
    """Whole sentences and their scores, best first, from the arrays of what each step kept."""
    sentences: list[list[Any]] = [[] for _ in ids[0]]
    finished = {}
    for step, (words, totals) in enumerate(zip(ids, scores)):
        one_each = [paddle.ones([len(words)], "int64")] * 2
        per_source, children = (noted_levels(words) or (levels_of(words) if step else one_each))[-2:]
        parents = np.repeat(np.arange(len(children)), children.numpy())
        new = zip(parents, words.flatten().tolist(), totals.flatten().tolist())
        sentences = [[*(sentences[parent] if step else ()), (word, total)] for parent, word, total in new]
        sources = np.repeat(np.arange(len(per_source)), per_source.numpy())[parents]
        for source in set(sources.tolist()):
            finished[source] = [sentence for sentence, own in zip(sentences, sources) if own == source]
    beams = [sorted(finished[source], key=lambda sentence: -sentence[-1][1]) for source in sorted(finished)]
    # Only the last end mark stays.
    cut = [[pair for pair in s[:-1] if pair[0] != end_id] + s[-1:] for beam in beams for s in beam]
    levels = [paddle.to_tensor([len(part) for part in parts], "int64") for parts in (beams, cut)]
    words, totals = zip(*(pair for sentence in cut for pair in sentence))
    results = paddle.to_tensor(words, "int64"), paddle.to_tensor(totals, scores[0].dtype)
    return tuple(with_levels(result, levels) for result in results)
