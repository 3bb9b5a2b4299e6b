"""Which names can exist on the internet, by the Public Suffix List."""

from functools import cache
from pathlib import Path

from store.names.shared_hosts import to_ascii

_RESERVED_FOR_EXAMPLES = ("test", "example", "invalid")


def has_known_suffix(host: str) -> bool:
    name, _, last = host.rpartition(".")
    return bool(name) and last in _top_level_domains()


@cache
def _top_level_domains() -> frozenset[str]:
    from publicsuffixlist import PSLFILE

    lines = Path(PSLFILE).read_text("utf-8").splitlines()
    labels = {line.strip().rpartition(".")[2] for line in lines if line and not line.startswith("//")}
    return frozenset([*map(to_ascii, labels), *_RESERVED_FOR_EXAMPLES])
