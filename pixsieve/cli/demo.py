"""`demo`: the whole path, with nothing to set up."""

import hashlib
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pixsieve.cli.output import Format, print_rows
from pixsieve.cli.serve import DEFAULT_PORT, LOOPBACK, Port
from pixsieve.runners import local, supervisor
from pixsieve.runners.cpus import usable_cpus

if TYPE_CHECKING:
    from pixsieve.settings import Settings

LOOK_SECONDS = 0.1
_INTRODUCTION = """\
This demo serves four made-up sites on this machine and scans them into a scratch store.
It holds no adult image. The detector really examines every picture, and the test cards are flagged
only because their SHA-256 hashes are on the store's list of known images (`pixsieve block HASH`).
"""


def demo(
    serve: Annotated[
        bool, Option("--serve", help="Then serve the dashboard and watch a DNS log, until Ctrl-C.")
    ] = False,
    port: Port = DEFAULT_PORT,
) -> None:
    """Scan a few made-up sites on this machine, and print the report and the blocklist."""
    supervisor.prepare()
    from pixsieve.demo.sites import make_sites, serving
    from pixsieve.demo.visit import LEFT_TO_TRY, VISITED
    from pixsieve.settings import Settings, load_settings

    sites, cards = make_sites()
    print(_INTRODUCTION)
    print_rows(({"site": host, "shows": site.about} for host, site in sites.items()), Format.TABLE)
    unknown = dict.fromkeys([VISITED, LEFT_TO_TRY], sites["cards.test"])
    with (
        tempfile.TemporaryDirectory(prefix="pixsieve-demo-") as folder,
        serving(sites | unknown) as sites_port,
    ):
        # None of the user's settings but the cache: their store, proxy or broker must play no part.
        scratch = f"sqlite:///{Path(folder, 'demo.db')}"
        settings = Settings.model_construct(
            database_url=scratch,
            cache_dir=load_settings().cache_dir,
            allow_network=("127.0.0.1/32",),
            resolve=(f"*=127.0.0.1:{sites_port}",),
        )
        urls = {host: f"http://{host}:{sites_port}/" for host in sites}
        _scan(settings, urls, cards)
        if serve:
            print(f"\nFor a new job in the dashboard, try {urls['cards.test']}")
            _serve(settings, Path(folder, "dns.log"), port)


def _serve(settings: "Settings", log: Path, port: int) -> None:
    from pixsieve.api import server
    from pixsieve.demo.visit import DemoVisit
    from pixsieve.policies import ready_store
    from scheduler.upkeep.chores import Chore, doing_chores

    log.touch()
    print(f"\n$ pixsieve serve --watch {log}", flush=True)
    settings = settings.replacing(log_level="warning", watch=[str(log)])
    with doing_chores([Chore("the visit", LOOK_SECONDS, DemoVisit(ready_store(settings), log).step)]):
        server.serve(settings, LOOPBACK, port, _workers(), show_token=True)


def _workers() -> int:
    return min(2, usable_cpus())


def _scan(settings: "Settings", urls: dict[str, str], cards: list[bytes]) -> None:
    from pixsieve.cli.job_options import JobFlags
    from pixsieve.cli.scan import run_here
    from pixsieve.policies import ready_store
    from reports.blocklist.overrides import set_overrides
    from reports.blocklist.publishing import list_text
    from reports.blocklist.rulings import Action
    from reports.blocklist.targets import parse_target
    from reports.queries.sources import SourceFilter, list_sources

    store = ready_store(settings)
    known = [parse_target(hashlib.sha256(card).hexdigest()) for card in cards]
    set_overrides(store, Action.BLOCK, known, author="demo", note="a drawn test card")

    print(f"\n$ pixsieve scan {' '.join(urls)}", flush=True)
    started = JobFlags().start(list(urls.values()), settings, local.new_pool())
    assert started is not None
    run_here(settings, store, started.job_id, started.fill, _workers(), Format.TABLE)

    print("\n$ pixsieve report sources")
    with store.read() as connection:
        columns = ("source", "verdict", "images", "flagged", "lower", "upper", "reason")
        print_rows(list_sources(connection, SourceFilter()), Format.TABLE, columns)
    print("\n$ pixsieve export domains")
    print(list_text(store, "domains")[0].text, end="", flush=True)
