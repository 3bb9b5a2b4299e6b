from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifiers.evaluation.metrics import Confusion, Roc
from classifiers.evaluation.outcome import suggest_threshold
from classifiers.evaluation.plot import roc_svg

score = st.integers(0, 20).map(lambda step: step / 20)
scores = st.lists(score, min_size=1, max_size=20)


def counted(positives, negatives, threshold):
    return Confusion.of(
        np.array(positives + negatives) >= threshold, [1] * len(positives) + [0] * len(negatives)
    )


def test_rates_follow_their_definitions():
    counts = Confusion.of([1, 1, 1, 0], [1, 1, 0, 1]) + Confusion.of([0, 0, 0, 0], [1, 0, 0, 0])
    assert counts == Confusion(true_positives=2, false_positives=1, false_negatives=2, true_negatives=3)
    assert (counts.precision, counts.recall, counts.false_alarm_rate, counts.f1) == (2 / 3, 0.5, 0.25, 4 / 7)


@given(scores, scores, score)
def test_a_point_on_the_curve_is_the_count_at_that_threshold(positives, negatives, threshold):
    assert Roc.of(positives, negatives).at(threshold) == counted(positives, negatives, threshold)


@given(scores, scores)
def test_the_area_is_the_chance_that_a_positive_outscores_a_negative(positives, negatives):
    wins = [(p > n) + (p == n) / 2 for p in positives for n in negatives]
    assert Roc.of(positives, negatives).area == pytest.approx(np.mean(wins))


@given(scores, scores)
def test_the_critical_value_has_the_widest_gap_between_recall_and_false_alarms(positives, negatives):
    def gap(threshold):
        counts = counted(positives, negatives, threshold)
        return counts.recall - counts.false_alarm_rate

    assert gap(Roc.of(positives, negatives).critical_value()) == pytest.approx(
        max(map(gap, positives + negatives))
    )


@given(scores, scores, score)
def test_the_suggested_threshold_finds_the_most_within_the_rate(positives, negatives, rate):
    options = [counted(positives, negatives, threshold) for threshold in positives if threshold]
    most = max((each.recall for each in options if each.false_alarm_rate <= rate), default=0)
    suggested = suggest_threshold(Roc.of(positives, negatives), rate)
    if most:
        counts = counted(positives, negatives, suggested)
        assert counts.recall == most and counts.false_alarm_rate <= rate
    else:
        assert suggested is None


def test_a_suggestion_lies_midway_between_separate_classes_and_needs_negatives():
    assert suggest_threshold(Roc.of([0.9], [0.1, 0.3]), 0.5) == 0.6
    assert suggest_threshold(Roc.of([], [0.1, 0.3]), 0) == 0.301
    assert suggest_threshold(Roc.of([0.9], []), 0.5) is None


def test_the_plot_keeps_its_title_as_text_and_rises_from_corner_to_corner():
    roc = Roc.of([0.9, 0.5, 0.2], [0.5, 0.1])
    svg = ElementTree.fromstring(roc_svg(roc, "<b>&", {"now": roc.at(0.5)}))
    assert "<b>&: ROC area 0.750" in [text.text for text in svg.findall("{*}text")]
    chance, curve = (
        [p.split(",") for p in line.get("points").split()] for line in svg.findall("{*}polyline")
    )
    assert (curve[0], curve[-1]) == (chance[0], chance[-1])
    assert (np.diff(np.array(curve, float), axis=0) * [1, -1] >= 0).all()
