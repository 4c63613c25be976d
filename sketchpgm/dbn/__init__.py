"""Dynamic Bayesian networks with switching parents: declaration, inference and learning.

A `Network` is declared once. Its unrolled factor graph, its samples and the `Chain` of reachable
joint states that the engines run on are all derived from that declaration.
"""

from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.compiler.scores import Scores
from sketchpgm.dbn.conditionals import Conditional, Switch
from sketchpgm.dbn.dataframes import build_dataframe, split_dataframe
from sketchpgm.dbn.declaration import Arc, Declaration, Node
from sketchpgm.dbn.distributions.base import Distribution, EmissionFamily, Given, Parent, prev
from sketchpgm.dbn.distributions.full_covariance import FullCovarianceMixture
from sketchpgm.dbn.distributions.linear_gaussian import LinearGaussian
from sketchpgm.dbn.distributions.mixture import Mixture, Moments
from sketchpgm.dbn.distributions.poisson import Poisson
from sketchpgm.dbn.distributions.table import Table
from sketchpgm.dbn.em import History
from sketchpgm.dbn.engines import ENGINES, Engine, get_engine
from sketchpgm.dbn.evidence import Evidence, ImpossibleEvidence, Shared
from sketchpgm.dbn.expectation import Counts, expected_counts
from sketchpgm.dbn.learning import fit
from sketchpgm.dbn.network import Network
from sketchpgm.dbn.queries.estimates import Estimates
from sketchpgm.dbn.queries.online import OnlineFilter
from sketchpgm.dbn.queries.selection import (
    InformationCriteria,
    compute_information_criteria,
    count_free_parameters,
)
from sketchpgm.dbn.results import BestPath, Posteriors, combine_results
from sketchpgm.dbn.serialization.reader import load_network
from sketchpgm.dbn.serialization.writer import save_network
from sketchpgm.dbn.unrolling import Factor, FactorGraph

__all__ = [
    "ENGINES",
    "Arc",
    "BestPath",
    "Chain",
    "Conditional",
    "Counts",
    "Declaration",
    "Distribution",
    "EmissionFamily",
    "Engine",
    "Estimates",
    "Evidence",
    "Factor",
    "FactorGraph",
    "FullCovarianceMixture",
    "Given",
    "History",
    "ImpossibleEvidence",
    "InformationCriteria",
    "LinearGaussian",
    "Mixture",
    "Moments",
    "Network",
    "Node",
    "OnlineFilter",
    "Parent",
    "Poisson",
    "Posteriors",
    "Scores",
    "Shared",
    "Switch",
    "Table",
    "build_dataframe",
    "combine_results",
    "compute_information_criteria",
    "count_free_parameters",
    "expected_counts",
    "fit",
    "get_engine",
    "load_network",
    "prev",
    "save_network",
    "split_dataframe",
]
