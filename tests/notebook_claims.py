"""Assertions for the claims in each notebook's prose, run in its kernel after the last cell.

Each function is named after a notebook. Its argument `scope` has the notebook's global variables.
"""

import numpy as np


def check_tour(scope):
    assert any(ink_object.interspersed for ink_object in scope.result.objects)
    assert any(len(stack) > 1 for stack in scope.explanation.trace.stacks)
    assert not any(ink_object.interspersed for ink_object in scope.without_pairs.objects)
    assert scope.stream.finish().objects == scope.result.objects
    corrected = [(ink_object.label, ink_object.parts) for ink_object in scope.corrected.objects]
    assert (scope.correction.label, scope.correction.parts) in corrected


def check_switching_parents(scope):
    assert np.allclose(scope.joint / scope.joint.sum(), scope.expected)
    assert scope.expected.argmin() == 1
    assert len(np.unique(scope.flat_probabilities.reshape(18, 3), axis=0)) == 6
    assert scope.parameters.loc[2].tolist() == [12, 36]
    flat_errors, switching_errors = scope.errors[["flat", "switching"]].to_numpy().T
    assert (switching_errors < flat_errors).all()
    assert np.allclose(flat_errors[1:], switching_errors[:-1], rtol=0.2)
    prior, given_loud = scope.infer_marginals(), scope.infer_marginals(OBS="loud")
    given_loud_talk = scope.infer_marginals(OBS="loud", P1="talk")
    assert given_loud["P1", "adverts"] > prior["P1", "adverts"]
    assert prior["P2", "sport"] < given_loud["P2", "sport"] < given_loud_talk["P2", "sport"]
    assert np.allclose(scope.infer_marginals(OBS="loud", MUX="radio")["P2"], scope.p_tv)


def check_building_the_dbn(scope):
    assert scope.path.names("MUX")[2] == ("transistor", "wire")
    assert scope.path["C[transistor]"].tolist() == [1, 2, 2, 2]
    assert np.allclose(scope.marginals["pgmpy"], scope.marginals["sketchpgm"])
    assert scope.marginals["pgmpy"]["transistor > wire"] > 0.5
    assert scope.count_states(scope.paper_network) == {"combinations": 201_684, "reachable": 132}
    assert len(scope.chain) < 2 * (3 * 2 + 2**2)
    assert len(scope.agreement) >= 3 and scope.agreement["same path"].all()
    assert np.ptp(scope.agreement["log P(best path)"]) < 1e-6
    assert scope.compute_bar_probability(scope.toy) > 0
    assert scope.compute_bar_probability(scope.build_network(restarts=False)) == 0
    assert np.isclose(scope.total, scope.engine_total)


def check_why_interspersing_matters(scope):
    assert scope.count_primitive_errors(scope.baseline, scope.tidy[scope.worst_index]) == 0
    assert scope.count_primitive_errors(scope.model, scope.sketch) == 0
    truth = scope.figures.build_ground_truth_result(scope.sketch)
    frames = scope.figures.find_interruption_frames(truth)
    decoded = [stack[-1] for stack in scope.baseline.explain(scope.sketch).trace.stacks]
    assert "transistor" not in decoded[frames.start : frames.stop]
    assert decoded[frames.start - 1] == "resistor", "the wire to the base joins the false resistor"
    assert scope.model.explain(scope.sketch).trace.stacks.count(("transistor", "wire")) == 1
    errors, rejoined = scope.overall["errors per sketch"], scope.overall["rejoined, %"]
    assert errors["baseline", "interspersed"] > 3 and rejoined["baseline", "interspersed"] == 0
    assert errors["with the pair"].max() < 0.2 and errors["baseline", "tidy"] < 0.2
    assert abs(scope.learnt_probability - 1 / 8) < 0.005
    for metrics in (scope.more_examples.iloc[0], scope.more_smoothing.iloc[0]):
        assert metrics["errors per sketch"] < 0.2 and metrics["rejoined, %"] == 0


def check_your_own_symbols(scope):
    plotted_objects = [ink_object for sketch in scope.drawings[:4] for ink_object in sketch.objects]
    assert any(ink_object.interspersed for ink_object in plotted_objects)
    assert (len(scope.training), len(scope.test)) == (5, 20)
    assert scope.training[0].id == "my first diagram"
    assert scope.model.score(scope.test) > 0.9
    assert scope.scores["before"] - scope.scores["after"] < 0.1
    suspended_classes = {suspended for suspended, *_ in scope.scratch_model.model_.pairs}
    assert suspended_classes and "valve" not in suspended_classes


def check_beyond_ink(scope):
    assert (np.diff(scope.history.objective) > -1e-6).all()
    household, distributions = scope.household, scope.home_network.distributions
    for activity, phase_means in household.PHASE_MEANS.items():
        learnt_means = distributions[f"sensors[{activity}]"].means[1:, 0]
        errors = np.abs(learnt_means[:, None] - list(phase_means.values())) / household.SENSOR_NOISE
        assert errors.max(axis=2).min(axis=0).max() < 0.3
    successor_counts = (distributions["steps[cooking]"].probabilities > 0.01).sum(axis=1)
    assert successor_counts.tolist() in ([1, 2, 2, 1], [1, 2, 1, 2], [1, 1, 2, 2])
    assert (distributions["ends[cooking]"].probabilities[1:, 1] > 0.01).sum() == 1
    assert ("phone",) in scope.drop_suspended(scope.test[0].activities)
    assert scope.errors["forgetful"].sum() > 3 * scope.errors["with suspension"].sum()
    decoded = scope.paths["forgetful"].names("MUX")
    misclassified = [t for t, stack in enumerate(scope.day.activities) if stack[-1:] != decoded[t]]
    ambiguous = [t for t in misclassified if scope.day.phases[t] in ("simmer", "iron")]
    assert len(ambiguous) > len(misclassified) / 2
    assert scope.posteriors["MUX"][ambiguous].max() < 0.9


def check_from_an_hmm_to_a_dbn(scope):
    assert np.isclose(scope.total, scope.library_total, atol=0)
    assert np.isclose(np.log(scope.normalizers).sum(), scope.filtered.log_likelihood)
    truth = scope.sample["PUMP"]
    assert abs(scope.gamma[:, 1] - truth).mean() < abs(scope.alpha[:, 1] - truth).mean()
    assert (np.diff(scope.log_likelihoods) > 0).all()
    assert np.allclose(scope.tables[1], scope.transition, atol=0.05)
    assert np.allclose(scope.tables[2], scope.emission, atol=0.08)
    assert scope.joint_transition.shape == (8, 8) and (scope.joint_transition == 0).mean() == 0.5
    assert scope.parameter_counts["DBN"] == 9
    is_idle = scope.log["DUTY"][1:] == 1
    assert is_idle.any() and np.allclose(np.diff(scope.logged["A"][:, 1])[is_idle], 0)
    assert np.round(scope.top_probabilities, 2).tolist() == [0.01] * 5
    assert round(scope.belief[1], 2) == 0.41
    assert np.allclose(scope.symmetric[2], np.bincount(scope.training_sounds) / 1500)


def check_regimes_in_a_real_series(scope):
    criteria, regimes = scope.criteria, scope.regimes
    assert set(criteria["frame_count"]) == {200} and scope.best_size[0] == 2
    assert (criteria["log_likelihood"].groupby("regimes").max().diff().dropna() > 0).all()
    assert criteria["bic"][1].min() - criteria["bic"].min() > 10
    assert abs(criteria["bic"][2, 1] - criteria["bic"][2, 2]) < 2
    ratios = regimes.loc["volatile"] / regimes.loc["calm"]
    assert ratios["noise deviation, %"] > 2 and 0.75 < ratios["long-run growth, %"] < 1.25
    calm_starts = (scope.volatility.loc[1980:] < 0.5).idxmax()
    assert 1984 <= calm_starts["smoothed"] < 1985 <= calm_starts["filtered"]
    variances = scope.predicted["GROWTH variance"]
    assert scope.past_network.distributions["steps"].probabilities.min() < 0.001
    assert ((scope.future["GROWTH"] - scope.predicted["GROWTH"]) / variances**0.5)[2008.75] < -2.5
    parameter_counts = criteria["parameter_count"]
    assert parameter_counts[scope.aic_size] > parameter_counts[scope.best_size]
    assert scope.dates.between(1983, 1984.75).mean() > 0.5
    assert scope.imputed["GROWTH variance"][1995] < scope.imputed["GROWTH variance"][1975] / 4


def check_from_a_drawing_to_a_diagram(scope):
    assert np.allclose(scope.gain, scope.theory, rtol=1e-4)
    assert scope.circuit.problems == ()
    assert [problem.kind for problem in scope.damaged_circuit.problems] == ["floating_terminal"] * 2
    assert scope.truth_table.to_dict("list") == {
        "A": [0, 0, 1, 1],
        "B": [0, 1, 0, 1],
        "C": [0, 0, 0, 1],
        "S": [0, 1, 1, 0],
    }
    assert sorted(scope.graph.nodes[node]["text"] for node in scope.loop) == ["n=n-1", "n>0"]
    assert 140 < scope.corner_frequency < 180
