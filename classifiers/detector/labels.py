"""The detector's labels."""

CLASSES = (
    "female_genitalia_covered",
    "face",
    "buttocks_exposed",
    "female_breast_exposed",
    "female_genitalia_exposed",
    "male_breast_exposed",
    "anus_exposed",
    "feet_exposed",
    "belly_covered",
    "feet_covered",
    "armpits_covered",
    "armpits_exposed",
    "face",
    "belly_exposed",
    "male_genitalia_exposed",
    "anus_covered",
    "female_breast_covered",
    "buttocks_covered",
)
"""The label of each output of the network. Its two face classes are one label: no gender is guessed."""

LABELS = tuple(sorted(set(CLASSES)))

_EXPLICIT = (
    "anus_exposed",
    "buttocks_exposed",
    "female_breast_exposed",
    "female_genitalia_exposed",
    "male_genitalia_exposed",
)
_COVERED = ("anus_covered", "buttocks_covered", "female_breast_covered", "female_genitalia_covered")
PRESETS = {"explicit": _EXPLICIT, "strict": _EXPLICIT + _COVERED}
