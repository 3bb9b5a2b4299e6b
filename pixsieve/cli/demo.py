"""`demo`: the whole path, with nothing to set up."""

import hashlib
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from pixsieve.cli.output import Format, print_rows
from pixsieve.runners import local

if TYPE_CHECKING:
    from pixsieve.settings import Settings

_INTRODUCTION = """\
This demo serves four made-up sites on this machine and scans them into a scratch store.
It holds no adult image. The detector really examines every picture, and the test cards are flagged
only because their SHA-256 hashes are on the store's list of known images (`pixsieve block HASH`).
"""


def demo() -> None:
    """Scan a few made-up sites on this machine, and print the report and the blocklist."""
    local.prepare()
    from pixsieve.settings import Settings, load_settings

    with tempfile.TemporaryDirectory(prefix="pixsieve-demo-") as folder:
        # None of the user's settings but the cache: their store, proxy or broker must play no part.
        scratch = f"sqlite:///{Path(folder, 'demo.db')}"
        _run(Settings.model_construct(database_url=scratch, cache_dir=load_settings().cache_dir))


def _run(settings: "Settings") -> None:
    from pixsieve.cli.job_options import JobFlags
    from pixsieve.cli.scan import run_here
    from pixsieve.demo.sites import make_sites, serving
    from pixsieve.policies import ready_store
    from pixsieve.runners.cpus import usable_cpus
    from reports.blocklist import list_text
    from reports.overrides import Action, set_overrides
    from reports.sources import SourceFilter, list_sources
    from reports.targets import parse_target

    sites, cards = make_sites()
    print(_INTRODUCTION)
    print_rows(({"site": host, "shows": site.about} for host, site in sites.items()), Format.TABLE)
    store = ready_store(settings)
    known = [parse_target(hashlib.sha256(card).hexdigest()) for card in cards]
    set_overrides(store, Action.BLOCK, known, author="demo", note="a drawn test card")

    print(f"\n$ pixsieve scan {' '.join(sites)}", flush=True)
    with serving(sites) as port:
        flags = JobFlags(allow_network=["127.0.0.1/32"], resolve=["*.test=127.0.0.1"])
        started = flags.start([f"http://{host}:{port}/" for host in sites], settings, local.new_pool())
        assert started is not None
        run_here(settings, store, started.job_id, started.fill, min(2, usable_cpus()), Format.TABLE)

    print("\n$ pixsieve report sources")
    with store.read() as connection:
        columns = ("source", "verdict", "images", "flagged", "lower", "upper", "reason")
        print_rows(list_sources(connection, SourceFilter()), Format.TABLE, columns)
    print("\n$ pixsieve export domains")
    print(list_text(store, "domains")[0].text, end="", flush=True)
