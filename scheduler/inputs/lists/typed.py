"""Text that was typed or pasted into a form. It is read as a list file is, but a line may hold many names."""

import io
import re

from scheduler.inputs.lists.entries import Line, is_host, is_url, names_a_picture, trim
from scheduler.inputs.lists.hosts import is_public_name
from store.names.urls import is_address, redact

QUOTED_LENGTH = 80
# A path may hold a comma, so within one only a scheme starts another address.
_BETWEEN_NAMES = re.compile(r"[\s,;]+")
_BETWEEN_URLS = re.compile(r"[,;]?\s+|[,;](?=https?://)", re.I)


class TypedList:
    name = "the text"

    def __init__(self, text: str) -> None:
        typed = enumerate(re.split(r"\r\n|[\r\n]", text), 1)
        self._lines = [Line(number, value) for number, line in typed for value in _values(line)]

    def open(self) -> io.BytesIO:
        return io.BytesIO("".join(f"{line.text}\n" for line in self._lines).encode(errors="replace"))

    def where(self, number: int) -> str:
        """For a line of what `open` gives. It is quoted, since only the one who typed it will see that."""
        line = self._lines[number - 1]
        return f"Line {line.number}, \u201c{redact(trim(line.text))[:QUOTED_LENGTH]}\u201d"


def _values(line: str) -> list[str]:
    between = _BETWEEN_URLS if "/" in line else _BETWEEN_NAMES
    words = list(filter(None, between.split(trim(line))))
    return words if len(words) > 1 and all(map(_is_name, words)) else [line]


def _is_name(word: str) -> bool:
    is_domain = is_host(word) and is_public_name(word) and not names_a_picture(word.partition("/")[0])
    return is_url(word) or (is_domain and not is_address(word))
