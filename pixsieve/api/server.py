"""`pixsieve serve`: the listening socket, the log, and the jobs' runner."""

import logging
import re
import signal
import socket
import sys
from contextlib import nullcontext, suppress
from urllib.parse import unquote

import uvicorn

from pixsieve.api.app import create_app
from pixsieve.api.context import Service
from pixsieve.api.feeds import Feeds
from pixsieve.api.runner import Runner
from pixsieve.api.scopes import Scope
from pixsieve.api.submission import listed_buckets
from pixsieve.api.tokens import PREFIX, create_token, list_tokens
from pixsieve.chores import chores_for
from pixsieve.cli.output import say
from pixsieve.jobs import job_options
from pixsieve.logs import start_logging
from pixsieve.policies import ready_store
from pixsieve.runners.cpus import usable_cpus
from pixsieve.settings import Settings
from reports.summaries.name_search import index_names
from scheduler.upkeep.chores import doing_chores
from store.database import Store
from store.errors import StoreError, UserError

STOP_SECONDS = 10

log = logging.getLogger(__name__)

_TOKEN = re.compile(rf"{PREFIX}\w+")


def serve(
    settings: Settings, host: str, port: int, workers: int | None = None, *, show_token: bool = False
) -> None:
    """Until Ctrl-C or SIGTERM. `show_token` prints the first token even if stderr is no terminal."""
    # A bad setting is the operator's to mend, so it must not wait for a caller to meet it.
    job_options(settings), listed_buckets(settings)
    with _listen(host, port) as listener:
        start_logging(settings.log_format, settings.log_level)
        _log_requests(settings.log_level)
        store = ready_store(settings)
        try:
            index_names(store)
        except StoreError as error:
            log.warning("searching a large store by name will be slow without pg_trgm: %s", error)
        runner = None if settings.broker_url else Runner(settings, store, workers or usable_cpus())
        chores = chores_for(settings, store) if runner else []
        config = uvicorn.Config(
            create_app(Service(settings, store, Feeds(store), runner)),
            log_config=None,
            lifespan="off",
            ws="none",
            server_header=False,
            timeout_graceful_shutdown=STOP_SECONDS,
        )
        # uvicorn stops on either signal, and then raises it again.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt), runner or nullcontext(), doing_chores(chores):
            address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
            who = "It runs the jobs itself." if runner else "The cluster runs its jobs."
            say(f"pixsieve is at {settings.public_url or address}. {who}")
            _show_the_way_in(store, show_token or sys.stderr.isatty())
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise UserError(f"Cannot listen on {host}, port {port}: {cause}. Try --host or --port.") from None


def _show_the_way_in(store: Store, show_token: bool) -> None:
    """A service's stderr is kept and shipped around, so no secret goes there."""
    with store.read() as connection:
        tokens = list_tokens(connection)
    if not tokens and show_token:
        first = create_token(store, "admin", Scope.ADMIN)
        say(f"Sign in with this admin token. It is shown only now:\n\n    {first}\n")
    elif not any(token["scope"] == Scope.ADMIN and not token["revoked"] for token in tokens):
        say("To get in, make a token: pixsieve token create admin --scope admin")


def _log_requests(level: str) -> None:
    """Without their queries, where a feed token stands, and without any token that was put elsewhere."""

    def redacted(record: logging.LogRecord) -> bool:
        client, method, target, _, status = map(str, record.args or ())
        path = _TOKEN.sub(f"{PREFIX}...", unquote(target.partition("?")[0]))
        record.msg, record.args = "%s %s %s", (method, path, status)
        record.client = client
        return (path, status) != ("/health", "200")

    requests = logging.getLogger("uvicorn.access")
    requests.setLevel(level.upper())
    requests.addFilter(redacted)
