"""Train the bundled models, on generated ink alone: `python -m sketchpgm.bundled [NAME]...`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np
import typer

from sketchpgm._utils.atomic import atomic_write
from sketchpgm.bundled.outlier_exposure import expose_to_other_domains
from sketchpgm.config.full import FullConfig, LearningSettings
from sketchpgm.datasets import generate
from sketchpgm.ink import Sketch
from sketchpgm.model.bundled import BUNDLED_DOMAINS, SELECTOR_PATH, get_bundled_path
from sketchpgm.recognizer import Recognizer
from sketchpgm.text.reader import BUNDLED_READER_PATH
from sketchpgm.training.ensemble import EnsembleMemberTrainer
from sketchpgm.training.text_network import train_text_reader
from sketchpgm.training.training_set import TEXT_CLASS_NAMES, build_training_set

_SEED = 1_000_003
_SKETCH_COUNTS = {"analog": 1500, "logic": 1500, "flowcharts": 600}
_LEARNING_SETTINGS = {
    "analog": LearningSettings(effort=1.5, primitives="lines"),
    "logic": LearningSettings(effort=0.7, primitives="strokes"),
    "flowcharts": LearningSettings(effort=0.4, primitives="strokes"),
}
_READER_STEP_COUNT = 10_000
_SELECTOR_SKETCH_COUNT = 400  # for each domain
_SELECTOR_ROUND_COUNT = 60


def train_bundled_models(names: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Retrain analog, logic, flowcharts, selector or handwriting; by default, all of them."""
    trainers: dict[str, Callable[[], None]] = {
        domain: partial(_train_recognizer, domain) for domain in BUNDLED_DOMAINS
    }
    trainers |= {"selector": _train_selector, "handwriting": _train_reader}
    if invalid_names := [name for name in names or () if name not in trainers]:
        raise typer.BadParameter(f"{invalid_names}; expected any of {list(trainers)}")
    for name in names or trainers:
        trainers[name]()
        print(f"Trained {name}")


def _generate_sketches(domain: str, count: int) -> list[Sketch]:
    return generate(count, domain=domain, seed=_SEED, writers=count)


def _train_recognizer(domain: str) -> None:
    sketches = _generate_sketches(domain, _SKETCH_COUNTS[domain])
    recognizer = Recognizer.from_config(
        domain,
        learning=_LEARNING_SETTINGS[domain].model_dump(),
        # Dropping pairs that occur less than once per 200 sketches keeps the network small.
        interspersing__min_count=len(sketches) // 200,
    )
    expose_to_other_domains(recognizer.fit(sketches), domain)
    recognizer.save(get_bundled_path(domain))


def _train_reader() -> None:
    content = train_text_reader(_READER_STEP_COUNT, progress=True).to_bytes()
    with atomic_write(BUNDLED_READER_PATH) as file:
        file.write(content)


def _train_selector() -> None:
    """Train a graph network to label each stroke with its domain, or as text."""
    sketches = []
    for domain in BUNDLED_DOMAINS:
        for sketch in _generate_sketches(domain, _SELECTOR_SKETCH_COUNT):
            objects = [
                replace(obj, label="text" if obj.label in TEXT_CLASS_NAMES else domain)
                for obj in sketch.objects
            ]
            sketches.append(replace(sketch, objects=objects))
    config = FullConfig(learning=LearningSettings(primitives="strokes"))
    training_set = build_training_set(config, [*BUNDLED_DOMAINS, "text"], sketches)
    trainer = EnsembleMemberTrainer(training_set, _SELECTOR_ROUND_COUNT, np.random.default_rng(0))
    weights = trainer.train_rounds(training_set, _SELECTOR_ROUND_COUNT).graph_optimizer.weights
    arrays = {name: value.astype(np.float16) for name, value in weights.items()}
    with atomic_write(SELECTOR_PATH) as file:
        np.savez(file, allow_pickle=False, **arrays)


if __name__ == "__main__":
    typer.run(train_bundled_models)
