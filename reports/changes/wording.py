"""Changes as people read them in mail and chat, where nothing may turn into a link, a mention or markup."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from reports.changes.kinds import ChangeKind

LINES_IN_A_MESSAGE = 20
MAX_LINE_CHARACTERS = 400

HEADINGS = {
    ChangeKind.LISTED: "Blocked",
    ChangeKind.RELEASED: "No longer blocked",
    ChangeKind.REVIEW: "Needs a person's look",
    ChangeKind.FLAGGED: "Flagged file",
    ChangeKind.BRAKE: "The brake",
    ChangeKind.SUBSCRIPTION: "Subscribed list",
}

# Browsers take three more characters for a dot.
_DOT_IN_A_WORD = re.compile(r"(?<=\S)[.\u3002\uff0e\uff61](?=\S)")
_NUMBER = re.compile(r"\(?\d+\.\d+%?[).,;:]*")
_HARMLESS = str.maketrans({"<": "(", ">": ")", "@": "(at)", "`": "'"})


def defanged(text: str) -> str:
    """`cards[.]test`, as security reports write a name that nobody should open by accident."""
    words = "".join(character if character.isprintable() else " " for character in text).split()
    safe = " ".join(word if _NUMBER.fullmatch(word) else _DOT_IN_A_WORD.sub("[.]", word) for word in words)
    return safe.replace(":/", "[:]/").translate(_HARMLESS).replace("](", "] (")


def line_for(change: Mapping[str, Any]) -> str:
    text = f"{HEADINGS[change['kind']]}: {change['name']}: {change['reason']}"
    return defanged(text[:MAX_LINE_CHARACTERS])


def message_for(changes: Sequence[Mapping[str, Any]]) -> tuple[str, str]:
    """A title and a body. Of many changes it shows some of each kind, so that a flood hides no rare one."""
    counts, shown, lines = Counter(change["kind"] for change in changes), Counter[str](), []
    for change in changes:
        shown[change["kind"]] += 1
        if shown[change["kind"]] <= LINES_IN_A_MESSAGE:
            lines.append(line_for(change))
    if more := len(changes) - len(lines):
        lines.append(f"And {more:,} more. To see all: pixsieve report changes --after {changes[0]['id'] - 1}")
    summary = ", ".join(f"{HEADINGS[kind].lower()}: {count:,}" for kind, count in counts.items())
    return f"pixsieve ({summary})", "\n".join(lines)
