"""A ROC curve as SVG."""

from collections.abc import Mapping
from html import escape

import numpy as np
from numpy.typing import ArrayLike, NDArray

from classifiers.evaluation.metrics import Confusion, Roc

_LEFT, _TOP, _WIDTH, _HEIGHT = 70, 50, 480, 400
_RATE_TICKS = (0, 0.01, 0.05, 0.1, 0.25, 0.5, 1)
_RECALL_TICKS = (0, 0.2, 0.4, 0.6, 0.8, 1)
_MARK_COLOURS = ("#d55e00", "#009e73")


def roc_svg(roc: Roc, title: str, marks: Mapping[str, Confusion]) -> str:
    """False alarms are on a square-root axis, as the thresholds worth using all lie near zero."""
    right, bottom = _LEFT + _WIDTH, _TOP + _HEIGHT
    middle = _LEFT + _WIDTH / 2
    parts = [_text(middle, 28, f"{title}: ROC area {roc.area:.3f}", 'text-anchor="middle" font-size="16"')]
    for rate, x in zip(_RATE_TICKS, _x(_RATE_TICKS), strict=True):
        parts.append(f'<path d="M{x:.1f} {_TOP}V{bottom}" stroke="#ddd"/>')
        parts.append(_text(x, bottom + 18, f"{rate:.0%}", 'text-anchor="middle"'))
    for recall, y in zip(_RECALL_TICKS, _y(_RECALL_TICKS), strict=True):
        parts.append(f'<path d="M{_LEFT} {y:.1f}H{right}" stroke="#ddd"/>')
        parts.append(_text(_LEFT - 8, y + 4, f"{recall:.0%}", 'text-anchor="end"'))
    parts.append(_text(middle, bottom + 42, "false alarms (square-root scale)", 'text-anchor="middle"'))
    parts.append(_text(-_TOP - _HEIGHT / 2, 20, "recall", 'text-anchor="middle" transform="rotate(-90)"'))
    chance = np.linspace(0, 1, 50) ** 2
    parts.append(_curve(chance, chance, 'stroke="#999" stroke-dasharray="4"'))
    parts.append(_curve(roc.false_alarm_rate, roc.recall, 'stroke="#0072b2" stroke-width="2"'))
    for row, ((name, counts), colour) in enumerate(zip(marks.items(), _MARK_COLOURS, strict=False)):
        legend_y = bottom + 68 + 20 * row
        for x, y in (_x(counts.false_alarm_rate), _y(counts.recall)), (_LEFT + 5, legend_y - 4):
            parts.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="5" fill="{colour}"/>')
        legend = f"{name}: recall {counts.recall:.1%}, false alarms {counts.false_alarm_rate:.1%}"
        parts.append(_text(_LEFT + 16, legend_y, legend))
    size = f'width="{right + 30}" height="{bottom + 105}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">\n'
        f'<rect {size} fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )


def _x(rate: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(_LEFT + _WIDTH * np.sqrt(rate), np.float64)


def _y(recall: ArrayLike) -> NDArray[np.float64]:
    return _TOP + _HEIGHT * (1 - np.asarray(recall, np.float64))


def _curve(rates: NDArray[np.float64], recalls: NDArray[np.float64], style: str) -> str:
    # Tied scores make a straight line between two points, which this axis bends: add points along it.
    position = np.linspace(0, 1, 200) ** 2
    between = np.setdiff1d(position, rates)
    rates, recalls = np.append(rates, between), np.append(recalls, np.interp(between, rates, recalls))
    order = np.lexsort((recalls, rates))
    points = dict.fromkeys(
        f"{x:.1f},{y:.1f}" for x, y in zip(_x(rates[order]), _y(recalls[order]), strict=True)
    )
    return f'<polyline points="{" ".join(points)}" fill="none" {style}/>'


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(text)}</text>'
