import codecs
import random
import re
from contextlib import suppress

import pytest

from sketchpgm import Config, SketchpgmError, load_config
from sketchpgm._utils.config_files import BUILTIN_CONFIG_DIRECTORY
from sketchpgm._utils.yaml_document import MAX_YAML_BYTES, parse_yaml_value
from sketchpgm.config.common import ENGINE_NAMES
from sketchpgm.config.full import FullConfig
from sketchpgm.config.loading import list_config_files, override
from sketchpgm.config.paper import BUILTIN_FEATURE_NAMES, PaperConfig
from sketchpgm.dbn import ENGINES
from sketchpgm.errors import ConfigError, LimitError
from sketchpgm.features.paper import FEATURE_NAMES

CANONICAL_YAML = """\
model: paper
engine: junction-tree
classes: [wire, résistance]
features: [length, relative_angle]
interspersing:
  pairs:
    - [résistance, wire]
training:
  tolerance: 0.001
"""


@pytest.fixture
def load_yaml(tmp_path):
    def write_and_load(content):
        path = tmp_path / "my.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path)

    return write_and_load


@pytest.mark.parametrize(
    ("name", "model", "engine", "classes"),
    [
        ("paper", "paper", "junction-tree", 5),
        ("paper-auto", "paper", "compiled", "auto"),
        ("default", "full", "compiled", "auto"),
        ("analog", "full", "compiled", 15),
        ("logic", "full", "compiled", 11),
        ("flowcharts", "full", "compiled", 7),
    ],
)
def test_builtin_configs_have_the_documented_settings(name, model, engine, classes):
    config = load_config(name)
    assert (config.model, config.engine) == (model, engine)
    assert classes == ("auto" if config.classes == "auto" else len(config.classes))
    assert "wire" in config.connectors
    assert load_config(f"configs/{name}.yaml") == config


def test_the_paper_config_has_the_published_sizes_and_pair():
    config = load_config("paper")
    assert (config.sizes.states, config.sizes.components) == (6, 3)
    assert config.interspersing.pairs == (("transistor", "wire"),)


@pytest.mark.parametrize(
    "content",
    [
        CANONICAL_YAML.replace("\n", "\r\n"),
        codecs.BOM_UTF8 + CANONICAL_YAML.encode(),
        CANONICAL_YAML.encode("utf-16"),
        "---\n# A title\n\n" + CANONICAL_YAML + "\n\n",
        CANONICAL_YAML.replace("0.001", "1e-3"),
        CANONICAL_YAML.replace("0.001", "'0.001'"),
        CANONICAL_YAML.replace("engine: junction-tree", "Engine: Junction Tree"),
        CANONICAL_YAML.replace("relative_angle", "Relative-Angle"),
        CANONICAL_YAML.replace("training:\n  tolerance", "training.tolerance"),
        CANONICAL_YAML + "sizes:\nlabel_map:\nconnectors: wire\n",
    ],
)
def test_common_variations_equal_the_canonical_file(load_yaml, content):
    assert load_yaml(content) == load_yaml(CANONICAL_YAML)


def test_names_are_not_converted_to_other_yaml_types(load_yaml):
    config = load_yaml(
        "classes: [no, on, 1, 01, 1.50, true, null, 2020-01-01, 抵抗]\n"
        "label_map: {off: no, 2: 1, junk: null}\n"
        "interspersing: {pairs: [[no, 01]], same_class: no}\n"
    )
    assert config.classes == ("no", "on", "1", "01", "1.50", "true", "null", "2020-01-01", "抵抗")
    assert config.label_map == {"off": "no", "2": "1", "junk": None}
    assert config.interspersing.pairs == (("no", "01"),)
    assert config.interspersing.same_class is False


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("clases: [a]", "line 1, clases: unknown key 'clases'; did you mean 'classes'?"),
        ("seed: 1\nsizes:\n  stats: 3", "line 3, sizes.stats: unknown key 'stats'; did you mean"),
        ("sizes: {states: many}", "sizes.states: should be a valid integer, but is 'many'"),
        ("sizes: {states: 1000000}", "sizes.states: should be less than or equal to 100"),
        ("engine: compild", "engine: unknown value 'compild'; did you mean 'compiled'?"),
        ("engine:", "engine: no value; choose from 'junction-tree'"),
        ("features: [lenght]", "did you mean 'length'?"),
        ("classes: a, b", "classes: should be a list"),
        ("classes: [a, a]", "'a' is listed twice"),
        ("classes: [diode]\nconnectors: [diod]", "unknown class 'diod'; did you mean 'diode'?"),
        ("classes: [diode]\nlabel_map: {d: diod}", "line 2, label_map.d: unknown class 'diod'"),
        ("classes: [a, b]\ninterspersing:\n  pairs:\n  - [a, c]", "line 4, interspersing.pairs"),
        ("interspersing: {pairs: [a, b]}", "pairs such as [[transistor, wire]]"),
        ("interspersing: {pairs: [[a]]}", "pairs: should have at least 2 items, but is ['a']"),
        ("label_map: {text: None}", "write null to ignore"),
        ("seed: 1\nseed: 2", "line 2: duplicate key 'seed'"),
        ("sizes:\n\tstates: 3", "indent with spaces"),
        ("model:\xa0paper\nseed: 1", "line 1 has a non-breaking space"),
        ("classes: [é]".encode("latin-1"), "save the file as UTF-8"),
        ("classes: [a", "not valid YAML"),
        ("", "expected settings"),
        ("seed: !!python/object/apply:os.getpid []", "is not allowed"),
        ("extends: papr", "line 1, extends: papr: no such file or built-in name; did you mean"),
        ("extends: my.yaml", "chain is cyclic"),
    ],
)
def test_errors_name_the_file_the_location_and_the_cause(load_yaml, content, message):
    with pytest.raises(ConfigError, match=rf"\A[^\n]*my\.yaml[^\n]*{re.escape(message)}[^\n]*\Z"):
        load_yaml(content)


def test_oversized_documents_are_rejected(load_yaml):
    aliases = "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n}, ' * 9}]\n" for n in range(9))
    for content in ("k0: &k0 [x]\n" + aliases, "a: &a [*a]", "#" * (MAX_YAML_BYTES + 1)):
        with pytest.raises(LimitError, match=r"my\.yaml: exceeds the limit"):
            load_yaml(content)


def test_extends_resolves_relative_to_the_config_file(load_yaml, tmp_path):
    (tmp_path / "base.yaml").write_text("extends: paper\nsizes: {states: 4}")
    config = load_yaml("extends: base.yaml\nsizes: {components: 2}\nlabel_map: {fet: transistor}")
    assert (config.model, config.sizes.states, config.sizes.components) == ("paper", 4, 2)
    assert (config.label_map["fet"], config.label_map["diode"]) == ("transistor", None)
    assert list_config_files(tmp_path / "my.yaml") == [
        tmp_path / "my.yaml",
        tmp_path / "base.yaml",
        BUILTIN_CONFIG_DIRECTORY / "paper.yaml",
    ]


def test_override_changes_only_the_given_keys():
    paper = load_config("paper")
    changed = override(paper, {"sizes.states": parse_yaml_value("4"), "interspersing.pairs": []})
    assert (changed.sizes.states, changed.interspersing.pairs) == (4, ())
    assert (
        override(changed, {"sizes": {"states": 6}, "interspersing": paper.interspersing}) == paper
    )


def test_a_corrupted_file_gives_a_config_or_a_sketchpgm_error(load_yaml):
    rng = random.Random(0)
    for _ in range(200):
        content = bytearray(CANONICAL_YAML.encode())
        for _ in range(rng.randint(1, 3)):
            offset = rng.randrange(len(content))
            content[offset : offset + rng.randint(0, 3)] = [
                rng.choice(b"[]{}:,-&*!?|>'\"%\n \0\xff")
            ]
        with suppress(SketchpgmError):
            assert isinstance(load_yaml(bytes(content)), Config)


def test_each_model_schema_has_only_its_keys():
    paper_keys, full_keys = PaperConfig.model_fields.keys(), FullConfig.model_fields.keys()
    assert paper_keys - full_keys == {"features", "emissions", "sizes"}
    assert full_keys - paper_keys == {"stages", "symmetry", "learning"}
    assert Config.model_fields.keys() == paper_keys | full_keys


def test_keys_of_the_other_model_are_retained_and_listed_as_unused():
    full = load_config({"sizes.states": 4, "emissions": "gmm", "learning.effort": 2})
    assert full.list_unused_keys() == ["sizes"]
    paper = override(full, {"model": "paper"})
    assert (paper.sizes.states, paper.list_unused_keys()) == (4, ["learning"])


@pytest.mark.parametrize(
    ("name", "changes", "is_shared"),
    [
        ("default", {"engine": "reference", "stages.dbn": False, "interspersing.pairs": []}, True),
        ("default", {"seed": 1}, False),
        ("paper", {"engine": "reference"}, True),
        ("paper", {"interspersing.pairs": []}, False),
    ],
)
def test_the_training_key_ignores_only_variant_keys(name, changes, is_shared):
    config = load_config(name)
    changed_key = override(config, changes).compute_training_key()
    assert (changed_key == config.compute_training_key()) is is_shared


def test_the_schema_lists_the_implemented_engines_and_features():
    assert ENGINE_NAMES == ENGINES
    assert BUILTIN_FEATURE_NAMES == FEATURE_NAMES
