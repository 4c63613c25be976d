"""Networks for the tests of `sketchpgm.dbn`, and inference on them by enumeration."""

import itertools
from functools import partial

import numpy as np

from sketchpgm.dbn import Mixture, Network, Switch, Table, prev


def build_random_table(name, shape, rng, masked_fraction=0.3):
    values = rng.uniform(0.1, 1, shape) * (rng.random(shape) > masked_fraction)
    np.put_along_axis(values, rng.integers(shape[-1], size=(*shape[:-1], 1)), 0.5, axis=-1)
    return Table(name, values / values.sum(axis=-1, keepdims=True))


def build_random_network(seed, variable_count=3):
    """Build a network with random arcs, switches, masks, ties, fixed rows and an observation Y."""
    rng = np.random.default_rng(seed)
    state_counts = {name: int(rng.integers(2, 4)) for name in "ABCDE"[:variable_count]}
    tables = []

    def sample_parents(candidates):
        return [candidates[i] for i in rng.permutation(len(candidates))[: rng.integers(3)]]

    def get_state_count(parent):
        return state_counts[parent if isinstance(parent, str) else parent.name]

    def sample_case(state_count, candidates):
        parents = sample_parents(candidates)
        shape = (*map(get_state_count, parents), state_count)
        matching = [table for table in tables if table.shape == shape]
        if not matching or rng.random() < 0.6:
            tables.append(build_random_table(f"table {len(tables)}", shape, rng))
            matching = tables[-1:]
        return matching[-1].given(*(1 if rng.random() < 0.1 else parent for parent in parents))

    def sample_switch(state_count, candidates):
        switches = sample_parents(candidates)
        cases = [sample_case(state_count, candidates) for _ in range(3)]
        keys = itertools.product(*(range(get_state_count(switch)) for switch in switches))
        return Switch(switches, {key: cases[rng.integers(3)] for key in keys})

    network = Network()
    for name, state_count in state_counts.items():
        declared = list(network.variables)
        first = sample_switch(state_count, declared) if rng.random() < 0.5 else None
        later = sample_switch(state_count, declared + [prev(other) for other in state_counts])
        primed = int(rng.integers(state_count))
        network.variable(name, state_count, later, first=first, primed=primed)
    network.observation("Y", sample_switch(3, list(state_counts)), states=3)
    return network


def enumerate_joint(network, frame_count, observed=(), soft=(), final=()):
    """Return the unrolled graph's full joint times the evidence, and each axis's (name, frame)."""
    graph = network.unroll(frame_count)
    axes = [(name, frame) for frame in range(frame_count) for name in network.variables]
    factors = list(graph.factors)
    for name, states in dict(observed).items():
        one_hot = np.eye(len(network.get_node(name).states))
        factors += [
            ([f"{name}_{t}"], one_hot[state]) for t, state in enumerate(states) if state >= 0
        ]
    for names, scores in dict(soft).items():
        for t, row in enumerate(scores):
            factors.append(([f"{name}_{t}" for name in names], np.exp(row)))
    for name, states in dict(final).items():
        mask = np.isin(network.get_node(name).states, states) * 1.0
        factors.append(([f"{name}_{frame_count - 1}"], mask))
    subscripts = {name: index for index, name in enumerate(graph.states)}
    operands = []
    for names, values in factors:
        operands += [values, [subscripts[name] for name in names]]
    output = [subscripts[f"{name}_{frame}"] for name, frame in axes]
    return np.einsum(*operands, output, optimize="greedy"), axes


def build_interspersing_network(class_count, stacks=(), state_count=6, seed=0, feature_count=4):
    """Build a network with the paper's structure: processes that can be suspended and resumed.

    Each of `stacks` lists the suspended classes and then the active class.
    """
    rng = np.random.default_rng(seed)
    mux_states = [(label,) for label in range(class_count)] + list(stacks)
    size = state_count + 1  # State 0 means that the process is idle.

    def build_masked_table(name, allowed):
        values = allowed * rng.uniform(0.2, 1, np.shape(allowed))
        return Table(name, values / values.sum(axis=-1, keepdims=True))

    def is_allowed(old, has_ended, new):
        return (new[:-1] == old[:-1] or new == old[:-1]) if has_ended else old in (new, new[:-1])

    mux_mask = [
        [[is_allowed(old, has_ended, new) for new in mux_states] for has_ended in (0, 1)]
        for old in mux_states
    ]
    network = Network()
    network.variable(
        "MUX",
        mux_states,
        build_masked_table("mux", np.array(mux_mask)).given(prev("MUX"), prev("END")),
        first=build_masked_table("start", np.array([len(stack) == 1 for stack in mux_states])),
        primed=mux_states[0],
    )
    idle, identity = Table.constant("idle", size, 0), Table.copy("saved", size)

    def select_process_case(label, steps, stack, previous_stack, has_ended):
        if label != stack[-1]:
            return identity.given(prev(f"C{label}")) if label in stack else idle
        is_restart = has_ended and previous_stack[-1] == label
        return steps.given(0 if is_restart else prev(f"C{label}"))

    for label in range(class_count):
        steps = build_masked_table(f"steps {label}", np.tile(np.arange(size) > 0, (size, 1)))
        select_case = partial(select_process_case, label, steps)
        switch = Switch(["MUX", prev("MUX"), prev("END")], select_case)
        network.variable(f"C{label}", size, switch, primed=0)
    end_cases = [
        build_masked_table(f"end {label}", np.ones((size, 2))).given(f"C{label}")
        for label in range(class_count)
    ]
    end_switch = Switch("MUX", lambda stack: end_cases[stack[-1]])
    network.variable("END", [False, True], end_switch, primed=True)
    emission_cases = []
    for label in range(class_count):
        mixture = Mixture(f"shape {label}", size, feature_count)
        mixture.assign(1 / 3, rng.normal(size=mixture.means.shape), 0.5)
        emission_cases.append(mixture.given(f"C{label}"))
    network.observation("OBS", Switch("MUX", lambda stack: emission_cases[stack[-1]]))
    return network


def select_class_pairs(class_count, pair_count):
    """Return `pair_count` distinct (suspended, active) pairs."""
    pairs = list(itertools.permutations(range(class_count), 2))
    return pairs[:: len(pairs) // pair_count][:pair_count]
