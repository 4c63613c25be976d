"""Classify the cases of switching conditionals, for the plots of best paths."""

import numpy as np

from sketchpgm.dbn import BestPath, Declaration, Given, Table


def list_selected_cases(path: BestPath, node_name: str, frames: range) -> list[Given]:
    """Return, for each of `frames`, the case that a node's switching parents select on `path`."""
    network = path.chain.network
    first_conditional = network.conditional(node_name, True)
    later_conditional = network.conditional(node_name, False)
    # Each array starts with the primed value, so frame t is at index t + 1.
    switch_values = {}
    for switch in {*later_conditional.switches, *first_conditional.switches}:
        primed_index = network.get_node(switch.name).primed_index
        switch_values[switch.name] = np.append(primed_index, path[switch.name])
    cases = []
    for t in frames:
        conditional = first_conditional if t == 0 else later_conditional
        assignment = tuple(
            switch_values[switch.name][t + 1 - switch.previous] for switch in conditional.switches
        )
        cases.append(conditional.cases[conditional.case_indices[assignment]])
    return cases


def is_reset_case(case: Given) -> bool:
    """Return whether `case` has no parents and allows exactly one state."""
    table = case.distribution
    return isinstance(table, Table) and not case.parents and table.allowed.sum() == 1


def is_copy_case(case: Given, variable_name: str) -> bool:
    """Return whether `case` copies the variable's state from the previous frame."""
    table = case.distribution
    return (
        isinstance(table, Table)
        and case.parents == ((variable_name, True),)
        and np.array_equal(table.allowed, np.eye(table.shape[-1]))
    )


def is_process_variable(network: Declaration, variable_name: str) -> bool:
    """Return whether some, but not all, cases of the variable's conditional reset it."""
    cases = network.conditional(variable_name).cases
    return {is_reset_case(case) for case in cases} == {True, False}
