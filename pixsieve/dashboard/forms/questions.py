"""Asking before a form is carried out. The answer sends the same form again, with one more field."""

from http import HTTPStatus
from typing import Any, NamedTuple

from fastapi import Request

from pixsieve.dashboard.forms.sending import Interruption
from pixsieve.dashboard.rendering import render
from reports.audit import ChangedMeanwhile


class Answer(NamedTuple):
    label: str
    field: str
    value: str
    classes: str = ""


def question(request: Request, title: str, text: str, answers: list[Answer], **shown: Any) -> Interruption:
    """`shown` may be `changes` to other names, or `events` of the audit trail."""
    fields = {answer.field for answer in answers}
    typed = {name: value for name, value in request.state.typed.items() if name not in fields}
    values = {"title": title, "text": text, "answers": answers, "typed": typed, "changes": [], "events": []}
    return Interruption(render(request, "confirm.html", HTTPStatus.CONFLICT, **values | shown))


def go_ahead_anyway(request: Request, stale: ChangedMeanwhile, label: str) -> Interruption:
    return question(
        request,
        "Changed since you loaded the page",
        "Nothing was changed. Look at what has happened meanwhile, and then decide again.",
        [Answer(label, "seen", str(stale.events[0]["id"]))],
        events=stale.events,
    )
