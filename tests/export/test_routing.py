"""The wire router of schematics."""

from itertools import pairwise

import numpy as np

from sketchpgm.export.schematic.routing import GRID_STEP, WireRouter, find_junctions


def test_wire_follows_the_ink_round_an_obstacle():
    router = WireRouter(np.array([0, 6 + 3j]))
    router.block_rectangle(2 - 1j, 4 + 1j)
    ink = np.concatenate([np.linspace(a, b, 20) for a, b in pairwise([0, 3j, 6 + 3j, 6])])
    (branch,) = router.route_net("a", [0, 6], ink)
    assert (branch[0], branch[-1]) == (0, 6) and 3 + 3j in branch
    assert {abs(b - a) for a, b in pairwise(branch)} == {GRID_STEP}


def test_nets_cross_but_never_share_a_step():
    router = WireRouter(np.array([-3 - 3j, 3 + 3j]))
    ends = {"a": [-2, 2], "b": [-3, 3], "c": [-2j, 2j]}
    for net, points in ends.items():
        for point in points:
            router.reserve_point(net, point)
    paths = [
        router.route_net(net, points, np.linspace(*points, 20, dtype=complex))[0]
        for net, points in ends.items()
    ]
    steps = [frozenset(step) for path in paths for step in pairwise(path)]
    assert len(steps) == len(set(steps))
    assert not set(paths[0]) & set(paths[1])


def test_branch_makes_one_junction():
    router, terminals = WireRouter(np.array([0, 4 + 2j])), [0, 4, 2 + 2j]
    ink = np.append(np.linspace(0, 4, 20), np.linspace(2, 2 + 2j, 10))
    assert find_junctions(router.route_net("a", terminals, ink), terminals) == [2]
