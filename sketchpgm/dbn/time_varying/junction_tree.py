"""Inference on a time-varying chain by pgmpy's belief propagation."""

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.dbn.engines.junction_tree import calibrate_cliques
from sketchpgm.dbn.time_varying.library import LibraryEngine


class JunctionTreeEngine(LibraryEngine):
    """Gives pgmpy a junction tree with a clique for each pair of consecutive frames."""

    def _decode_segment(self, factors: list[FloatArray]) -> list[int]:
        beliefs = calibrate_cliques(factors, maximize=True)
        states = [int(beliefs[-1].max(axis=0).argmax())]
        # Condition each argmax on the next frame's: independent maxima could mix tied paths.
        for belief in reversed(beliefs):
            states.append(int(belief[:, states[-1]].argmax()))
        return states[::-1]

    def _calibrate_segment(self, factors: list[FloatArray]) -> list[FloatArray]:
        return calibrate_cliques(factors, maximize=False)
