"""Millions of names in little memory: sorted lines, kept as blocks of text.

A line starts with its host spelt backwards, so all names below a domain directly follow it. A line that does
more than block that domain goes on with a tab, `+` (block) or `-` (exception), and a URL if it is for one.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

BLOCK_LINES = 256
DOT = " "
"""It sorts after the tab, and before all that a name may hold."""
_AFTER_DOT = "!"


def key_for(host: str) -> str:
    return host[::-1].replace(".", DOT)


def host_for(key: str) -> str:
    return key[::-1].replace(DOT, ".")


def hosts_for(keys: list[str]) -> list[str]:
    return host_for("\n".join(keys)).split("\n")[::-1] if keys else []


def line_for(host: str, blocked: bool, url: str = "") -> str:
    return f"{key_for(host)}\t{'+' if blocked else '-'}{url}"


def entry_in(line: str) -> tuple[str, bool]:
    """The domain or URL, and whether it is blocked."""
    key, _, rest = line.partition("\t")
    return rest[1:] or host_for(key), rest[:1] != "-"


def own_range(key: str) -> tuple[str, str]:
    """Of a host's lines."""
    return key, key + DOT


def family_range(key: str) -> tuple[str, str]:
    """Of a host's lines and its subdomains'."""
    return key, key + _AFTER_DOT


def blocks_holding(firsts: Sequence[str], low: str, high: str) -> range:
    return range(max(bisect_right(firsts, low) - 1, 0), bisect_left(firsts, high))


def in_blocks(runs: Iterable[list[str]]) -> Iterator[str]:
    """Each starts and ends with a line break, so that any line can be searched for whole."""
    lines = (line for run in runs for line in run)
    while block := list(islice(lines, BLOCK_LINES)):
        yield "\n" + "\n".join(block) + "\n"


def lines_of(block: str) -> list[str]:
    return block[1:-1].split("\n")


def first_line(block: str) -> str:
    return block[1 : block.index("\n", 1)]


def side_by_side(streams: Sequence[Iterable[list[str]]]) -> Iterator[list[list[str]]]:
    """Sorted streams, cut at the same places: each step has, from each stream, the lines of one range."""
    readers = [iter(stream) for stream in streams]
    heads = [next(reader, []) for reader in readers]
    while any(heads):
        limit = min(head[-1] for head in heads if head)
        cuts = [bisect_right(head, limit) for head in heads]
        yield [head[:cut] for head, cut in zip(heads, cuts, strict=True)]
        heads = [
            head[cut:] or next(reader, []) for head, cut, reader in zip(heads, cuts, readers, strict=True)
        ]


def merged(streams: Sequence[Iterable[list[str]]]) -> Iterator[list[str]]:
    """Of streams that each are sorted and repeat nothing, one such stream."""
    for runs in side_by_side(streams):
        filled = [run for run in runs if run]
        yield (
            filled[0]
            if len(filled) == 1
            else list(dict.fromkeys(sorted(line for run in filled for line in run)))
        )


class NameSet:
    def __init__(self, blocks: list[str]) -> None:
        """With only some of a list's blocks, it answers for the names that those would hold."""
        self.blocks = blocks
        self._firsts = list(map(first_line, blocks))
        self.special_lines = [
            line for block in blocks if "\t" in block for line in lines_of(block) if "\t" in line
        ]

    def __contains__(self, key: str) -> bool:
        return (at := bisect_right(self._firsts, key)) > 0 and f"\n{key}\n" in self.blocks[at - 1]

    def __iter__(self) -> Iterator[list[str]]:
        return map(lines_of, self.blocks)

    def between(self, low: str, high: str) -> Iterator[str]:
        """`high` must start with `low`."""
        for block in map(self.blocks.__getitem__, blocks_holding(self._firsts, low, high)):
            if "\n" + low in block:
                lines = lines_of(block)
                yield from lines[bisect_left(lines, low) : bisect_left(lines, high)]
