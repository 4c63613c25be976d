"""Disjoint sets of consecutive integers."""


class Partition:
    """Disjoint sets of the integers below `count`, with a look-up that is one list access.

    A merge relabels the smaller set, so all merges together take O(count log count).

    Attributes
    ----------
    roots : list of int
        The representative of each integer's set.
    """

    def __init__(self, count: int) -> None:
        self.roots = list(range(count))
        self._members = [[index] for index in range(count)]

    def merge_sets(self, first: int, second: int) -> int:
        """Merge the sets that contain `first` and `second`, and return the new root."""
        roots, members = self.roots, self._members
        kept, absorbed = roots[first], roots[second]
        if kept != absorbed:
            if len(members[kept]) < len(members[absorbed]):
                kept, absorbed = absorbed, kept
            for member in members[absorbed]:
                roots[member] = kept
            members[kept] += members[absorbed]
        return kept
