"""List files as people bring them: text, tables, JSON Lines, filters' lists and logs. See docs/inputs.md."""

from scheduler.inputs.lists.entries import BadLine, Entry, Fault, ListError, Side
from scheduler.inputs.lists.reader import ListFile, read_list

__all__ = ["BadLine", "Entry", "Fault", "ListError", "ListFile", "Side", "read_list"]
