"""Many questions about one graph take one search."""

import random

from paddle_migrate.transforms.analysis.modules import reachable
from paddle_migrate.transforms.analysis.reach import reach_test


def test_it_answers_as_a_search_from_each_vertex_would_and_leaves_none_twice():
    for chance in map(random.Random, range(300)):
        edges = [chance.sample(range(30), chance.randrange(4)) for _ in range(30)]
        wanted, left = set(chance.sample(range(30), 2)), []

        def successors(vertex, edges=edges, left=left):
            left.append(vertex)
            return edges[vertex]

        test = reach_test(successors, wanted.__contains__)
        for start in range(30):
            assert test(start) == bool(wanted.intersection(reachable([start], edges.__getitem__)))
        assert len(left) == len(set(left))
