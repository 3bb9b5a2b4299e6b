import pytest

from classifiers.errors import ClassifierError
from classifiers.spec import ChainSpec, resolve_chain

GATED = '[[stage]]\nuse = "skin"\n[[stage]]\nuse = "detector"\ngate = 0.05\n'


@pytest.fixture
def resolve(tmp_path):
    def resolve(text, encoding="utf-8"):
        (tmp_path / "chain.toml").write_text(text, encoding=encoding)
        return resolve_chain(str(tmp_path / "chain.toml"))

    return resolve


def test_the_default_chain_has_one_face_label_and_flags_the_explicit_preset():
    spec = resolve_chain()
    assert [label for label in spec.labels if "face" in label] == ["face"]
    assert spec.default_flags == spec.presets["explicit"]
    assert set(spec.presets["explicit"]) < set(spec.presets["strict"]) < set(spec.labels)


def test_a_saved_chain_needs_no_file(resolve):
    spec = resolve(GATED)
    assert ChainSpec.from_json(spec.to_json()) == spec
    assert spec.labels[0] == "skin_share"


def test_the_version_follows_the_stages_gates_and_options_but_not_the_wording(resolve):
    texts = [GATED, GATED.replace("0.05", "0.1"), GATED + "tile = false", '[[stage]]\nuse = "detector"']
    versions = [resolve(text).version for text in texts]
    assert len(set(versions)) == 4
    assert versions[3] == resolve_chain().version
    assert resolve("# As Notepad saves it\r\n" + GATED, "utf-8-sig").version == versions[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"\[\[stage\]\]"),
        ("[[stage]", "not TOML"),
        ("[[stage]]\ngate = 1", "needs a line"),
        ('[[stage]]\nuse = "magic"', "no stage 'magic'"),
        ('[[stage]]\nuse = "detector"\ntiles = true', "no option 'tiles'"),
        ('[[stage]]\nuse = "detector"\ntile = "no"', "true or false"),
        ('[[stage]]\nuse = "detector"\ngate = 0.1', "no earlier stage"),
        (GATED.replace("0.05", "5"), "from 0 to 1"),
        (GATED + 'gate_labels = ["face"]', "skin_share"),
        (GATED + '[[stage]]\nuse = "skin"', "repeats the label"),
    ],
)
def test_a_wrong_chain_file_says_what_is_wrong(resolve, text, message):
    with pytest.raises(ClassifierError, match=message):
        resolve(text)


def test_an_unknown_chain_lists_the_known_ones():
    with pytest.raises(ClassifierError, match="default, park, bytes"):
        resolve_chain("parc")


def test_a_second_opinion_needs_a_model():
    with pytest.raises(ClassifierError, match="--model"):
        resolve_chain(second_opinion=True)


@pytest.mark.parametrize("text", ["", "[]", '{"stages": [{}]}'])
def test_a_damaged_saved_chain_is_a_clear_error(text):
    with pytest.raises(ClassifierError, match="policy set"):
        ChainSpec.from_json(text)
