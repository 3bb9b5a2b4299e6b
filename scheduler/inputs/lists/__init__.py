"""List files as people bring them: text, tables, JSON Lines, hosts files and logs. See docs/inputs.md."""

from scheduler.inputs.lists.entries import BadLine, Entry, ListError
from scheduler.inputs.lists.reader import read_list

__all__ = ["BadLine", "Entry", "ListError", "read_list"]
