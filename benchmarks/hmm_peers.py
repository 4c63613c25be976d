"""An `HmmProblem` in hmmlearn, pomegranate and dynamax, through each one's model classes.

Each builder returns a task for every query that its library has. A task returns posteriors, paths
or filtered distributions with the sequence first, or the log-likelihood before an EM iteration.
"""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.hmm_problem import FEATURE_COUNT, INPUT_NAMES, SYMBOL_COUNT, HmmProblem

_MAX_POMEGRANATE_EM_STATES = 20  # Its E-step allocates frames * states**2 values, several times.

type QueryTasks = dict[str, Callable[[], Any]]


def build_hmmlearn_tasks(problem: HmmProblem) -> QueryTasks:
    """Use the scaling implementation, which is the faster one, and no k-means start."""
    from hmmlearn import hmm

    family, count, arrays = problem.spec.family, problem.spec.state_count, problem.parameters
    options = {"n_iter": 1, "init_params": "", "implementation": "scaling"}
    covariance_type = "full" if "covariances" in arrays else "diag"
    spreads = arrays.get("covariances", arrays.get("variances"))
    if family == "linear Gaussian":
        return {}
    if family == "table":
        model = hmm.CategoricalHMM(count, n_features=SYMBOL_COUNT, **options)
        model.emissionprob_ = arrays["probabilities"].copy()
    elif family == "Poisson":
        model = hmm.PoissonHMM(count, **options)
        model.lambdas_ = arrays["rates"].copy()
    elif family.endswith("mixture"):
        model = hmm.GMMHMM(count, 3, covariance_type=covariance_type, **options)
        model.weights_, model.means_, model.covars_ = map(np.array, arrays.values())
        model.n_features = FEATURE_COUNT
        model._init_covar_priors()
        model._fix_priors_shape()
    else:
        model = hmm.GaussianHMM(count, covariance_type, **options)
        model.means_, model.covars_ = arrays["means"][:, 0].copy(), spreads[:, 0].copy()
    model.startprob_, model.transmat_ = problem.initial, problem.transitions
    model._init = lambda *_: None
    shape = problem.observations.shape[:2]
    data = problem.observations.reshape(shape[0] * shape[1], -1), [shape[1]] * shape[0]
    return {
        "posteriors": lambda: model.predict_proba(*data).reshape(*shape, count),
        "Viterbi": lambda: model.predict(*data).reshape(shape),
        "EM": lambda: copy.deepcopy(model).fit(*data).monitor_.history[0],
    }


def build_pomegranate_tasks(problem: HmmProblem) -> QueryTasks:
    """Use float32, one batch and no input checks.

    A single sequence is omitted: pomegranate's Python loop takes seconds for 100,000 frames.
    """
    import torch
    from pomegranate.distributions import Categorical, Normal, Poisson
    from pomegranate.gmm import GeneralMixtureModel
    from pomegranate.hmm import DenseHMM

    family, count, observations = (
        problem.spec.family,
        problem.spec.state_count,
        problem.observations,
    )
    if family == "linear Gaussian" or len(observations) == 1:
        return {}
    convert = partial(torch.tensor, dtype=torch.float32)

    def build_distribution(state: int) -> Any:
        row = {key: convert(array[state]) for key, array in problem.parameters.items()}
        if family == "table":
            return Categorical(row["probabilities"][None], check_data=False)
        if family == "Poisson":
            return Poisson(row["rates"], check_data=False)
        weights, means, spreads = row.values()
        kind = "full" if "covariances" in row else "diag"
        normals = [
            Normal(*pair, kind, min_cov=1e-6, check_data=False)
            for pair in zip(means, spreads, strict=True)
        ]
        if len(normals) == 1:
            return normals[0]
        return GeneralMixtureModel(normals, weights, check_data=False)

    distributions = [*map(build_distribution, range(count))]
    edges, starts, ends = map(convert, (problem.transitions, problem.initial, np.ones(count)))
    model = DenseHMM(distributions, edges, starts, ends, check_data=False)
    data = torch.tensor(observations[..., None]) if family == "table" else convert(observations)
    trained = copy.deepcopy(model)

    def compute_posteriors() -> Any:
        # `predict_proba` also computes every transition's posterior, and is many times slower.
        scores = model._emission_matrix(data)
        return (model.forward(emissions=scores) + model.backward(emissions=scores)).softmax(dim=2)

    tasks = {
        "posteriors": compute_posteriors,
        "Viterbi": lambda: model.viterbi(data),
        "filtering": lambda: model.forward(data).softmax(dim=2),
        # The E-step alone: the M-step raises an error for a state that has no frames.
        "EM": lambda: trained.summarize(data).sum(),
    }
    if count > _MAX_POMEGRANATE_EM_STATES:
        del tasks["EM"]
    return tasks


def build_dynamax_tasks(problem: HmmProblem) -> QueryTasks:
    """Use float32, `jit` and `vmap`. XLA then drops every output that a task does not return."""
    import jax

    jax.config.update("jax_enable_x64", False)
    # Synchronous dispatch minimises the thread-switching overhead in dynamax's time.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    model, parameters, properties = _build_dynamax_model(problem)
    batch_size = 1000 if problem.spec.state_count < 8 else 100  # The faster of the two.
    is_table = problem.spec.family == "table"
    observations = problem.observations[..., None] if is_table else problem.observations
    inputs = np.stack([*problem.inputs.values()], axis=-1) if problem.inputs else None
    batches = [
        jax.tree.map(lambda array, i=i: jax.device_put(array[i : i + batch_size]), data)
        for data in [(observations if is_table else observations.astype("float32"), inputs)]
        for i in range(0, len(observations), batch_size)
    ]

    if len(observations) == 1:  # A scan without a batch axis is faster.
        batches = jax.tree.map(lambda array: array[0], batches)

    def compile_query(query: Callable[..., Any]) -> Callable[[], list[Any]]:
        function = query if len(observations) == 1 else jax.vmap(query, (None, 0, 0))
        compiled = jax.jit(function).lower(parameters, *batches[0]).compile()
        return lambda: jax.block_until_ready([compiled(parameters, *batch) for batch in batches])

    run_e_step = compile_query(model.e_step)
    m_step_state = model.initialize_m_step_state(parameters, properties)

    @jax.jit
    def run_m_step(results: list[Any]) -> Any:
        join = jax.numpy.stack if len(observations) == 1 else jax.numpy.concatenate
        statistics, log_likelihoods = jax.tree.map(lambda *parts: join(parts), *results)
        return log_likelihoods.sum(), model.m_step(parameters, properties, statistics, m_step_state)

    run_m_step(run_e_step())  # Compile it before it is timed.
    return {
        "posteriors": compile_query(lambda *data: model.smoother(*data).smoothed_probs),
        "Viterbi": compile_query(model.most_likely_states),
        "filtering": compile_query(lambda *data: model.filter(*data).filtered_probs),
        "EM": lambda: jax.block_until_ready(run_m_step(run_e_step()))[0],
    }


def _build_dynamax_model(problem: HmmProblem) -> tuple[Any, Any, Any]:
    """Return the model, its parameters and their properties."""
    import jax
    from dynamax import hidden_markov_model as hmm

    count, arrays = problem.spec.state_count, problem.parameters
    match problem.spec.family:
        case "table":
            model = hmm.CategoricalHMM(count, 1, SYMBOL_COUNT)
            emission = {"probs": arrays["probabilities"][:, None]}
        case "Poisson":
            model, emission = hmm.PoissonHMM(count, FEATURE_COUNT), arrays
        case "diagonal Gaussian":
            model = hmm.DiagonalGaussianHMM(count, FEATURE_COUNT)
            scales = np.sqrt(arrays["variances"][:, 0])
            emission = {"means": arrays["means"][:, 0], "scale_diags": scales}
        case "full Gaussian":
            model = hmm.GaussianHMM(count, FEATURE_COUNT)
            emission = {"means": arrays["means"][:, 0], "covariances": arrays["covariances"][:, 0]}
        case "diagonal mixture":
            model = hmm.DiagonalGaussianMixtureHMM(count, 3, FEATURE_COUNT)
            scales = np.sqrt(arrays["variances"])
            emission = {"weights": arrays["weights"], "means": arrays["means"]}
            emission["scale_diags"] = scales
        case "full mixture":
            model, emission = hmm.GaussianMixtureHMM(count, 3, FEATURE_COUNT), arrays
        case _:
            model = hmm.LinearRegressionHMM(count, len(INPUT_NAMES), FEATURE_COUNT)
            emission = dict(zip(("biases", "weights", "covariances"), arrays.values(), strict=True))
    values = {f"emission_{key}": array for key, array in emission.items()}
    values |= {"initial_probs": problem.initial, "transition_matrix": problem.transitions}
    return model, *model.initialize(jax.random.key(0), **jax.tree.map(jax.numpy.asarray, values))
