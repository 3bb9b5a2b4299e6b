"""`serve` and `token`: the API with its dashboard, and who may use them."""

import sys
from typing import Annotated

from typer import Argument, Option

from pixsieve.api.scopes import Scope
from pixsieve.cli.cluster import SWITCH_SECONDS
from pixsieve.cli.job_options import MachineFlags, Watch, Workers
from pixsieve.cli.output import Format, FormatOption, print_rows, say
from pixsieve.cli.overrides import author_or_user
from store.errors import BadValue

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8000

Port = Annotated[int, Option(min=0, max=65535, help="The port to listen on; 0 takes a free one.")]
Name = Annotated[str, Argument(help="Who or what uses it. The audit trail shows this name.")]


def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = LOOPBACK,
    port: Port = DEFAULT_PORT,
    *,
    watch: Watch = None,
    workers: Workers = None,
    machine: MachineFlags,
) -> None:
    """Serve the API, the feeds and the dashboard. With no broker set, also run the jobs."""
    from pixsieve.api import server

    settings = machine.settings()
    if watch and settings.broker_url:
        raise BadValue("In a cluster the scheduler does the watching: give --watch to `pixsieve scheduler`.")
    sys.setswitchinterval(SWITCH_SECONDS)
    server.serve(settings.replacing(watch=watch), host, port, workers)


def create(
    name: Name, scope: Annotated[Scope, Option(help="Each includes those before it.")] = Scope.READ
) -> None:
    """Make a token and print it. It cannot be shown again."""
    from pixsieve.api.tokens import create_token
    from pixsieve.policies import ready_store
    from pixsieve.settings import load_settings

    print(create_token(ready_store(load_settings()), name, scope, author=author_or_user(None)))
    say(f"This token has the {scope} scope. Keep it now: the store holds only its hash.")


def list_(format: FormatOption = Format.TABLE) -> None:
    """List the tokens, without their secrets."""
    from pixsieve.api.tokens import COLUMNS, list_tokens
    from pixsieve.stores import existing_store

    with existing_store().read() as connection:
        print_rows(list_tokens(connection), format, COLUMNS)


def revoke(name: Name) -> None:
    """End a token now, and the browser sessions that it opened."""
    from pixsieve.api.tokens import revoke_token
    from pixsieve.stores import existing_store

    revoke_token(existing_store(), name, author=author_or_user(None))
    say(f"The token {name} is revoked.")
