"""`subscriptions`: other people's lists, as a layer between a person's rulings and the verdicts."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from pixsieve.cli.output import Format, FormatOption, print_rows, printable, say
from pixsieve.cli.overrides import Author, author_or_user
from store.errors import UserError

if TYPE_CHECKING:
    from pixsieve.settings import Settings
    from store.database import Store

Name = Annotated[str, Argument(help="The list's name, which `check` and the audit trail show.")]
Yes = Annotated[bool, Option("--yes", help="Let the change through the brake, however large it is.")]


def add(
    name: Name,
    location: Annotated[str, Argument(metavar="FILE_OR_URL", help="A list in any form that `scan` reads.")],
    hours: Annotated[float, Option(help="How often `serve`, or the scheduler, refreshes it.")] = 24,
    column: Annotated[str | None, Option(help="The column of names, in a table.")] = None,
    yes: Yes = False,
    author: Author = None,
) -> None:
    """Subscribe to a list, or change where one comes from, and load it."""
    from pixsieve.policies import ready_store
    from pixsieve.settings import load_settings
    from reports.blocklist.subscriptions import Subscription, subscribe

    new = Subscription(
        name, location if "://" in location else str(Path(location).absolute()), "command", hours, column
    )
    store = ready_store(settings := load_settings())
    subscribe(store, new, author_or_user(author))
    if not _refreshed(store, settings, name, author, confirmed=yes):
        say(f"It stays subscribed, and is tried again. `pixsieve subscriptions remove {name}` ends that.")
        raise Exit(1)


def refresh(
    names: Annotated[list[str] | None, Argument(help="Leave them out for all lists.")] = None,
    yes: Yes = False,
    author: Author = None,
) -> None:
    """Load the newest version of each list. After a failure, the last version stays."""
    from pixsieve.policies import ready_store
    from pixsieve.settings import load_settings
    from pixsieve.subscriptions.refreshing import BY_SETTINGS, subscriptions_in
    from reports.blocklist.subscriptions import all_subscriptions, subscribe

    store = ready_store(settings := load_settings())
    for one in subscriptions_in(settings):
        subscribe(store, one, BY_SETTINGS)
    with store.read() as connection:
        names = names or [row.name for row in all_subscriptions(connection) if not row.ending]
    if not names:
        say("No list is subscribed to.")
    if [name for name in names if not _refreshed(store, settings, name, author, confirmed=yes)]:
        raise Exit(1)


def remove(name: Name, yes: Yes = False, author: Author = None) -> None:
    """End a subscription. Its names leave the filters."""
    from pixsieve.settings import load_settings
    from pixsieve.stores import existing_store
    from reports.blocklist.subscriptions import unsubscribe

    if name in load_settings().subscriptions:
        raise UserError(f"The list {name} is named in the settings. Take it out there.")
    if held := unsubscribe(existing_store(), name, author_or_user(author), confirmed=yes):
        raise UserError(f"{held} The brake keeps its names in the filters. Add --yes to let them go.")
    say(f"The list {name} is no longer used.")


def list_(format: FormatOption = Format.TABLE) -> None:
    """Show each list's size, when it last changed, and any problem."""
    from pixsieve.stores import existing_store
    from reports.blocklist.subscriptions import COLUMNS, list_subscriptions

    with existing_store().read() as connection:
        if not print_rows(list_subscriptions(connection), format, COLUMNS) and format is Format.TABLE:
            say("No list is subscribed to.")


def _refreshed(
    store: "Store", settings: "Settings", name: str, author: str | None, *, confirmed: bool
) -> bool:
    from pixsieve.subscriptions import refreshing
    from reports.blocklist.subscriptions import list_subscriptions

    try:
        with store.read() as connection:
            [before] = list_subscriptions(connection, name)
        refreshing.refresh(store, settings, name, author_or_user(author), confirmed=confirmed)
    except UserError as error:
        say(f"Error: {error}")
        return False
    with store.read() as connection:
        [found] = list_subscriptions(connection, name)
    if found["remarks"] != before["remarks"]:
        for remark in found["remarks"]:
            say(printable(f"Left out {remark}"))
    say(f"The list {name} has {found['entries']:,} entries in force. Lines left out: {found['left_out']:,}.")
    if found["held"]:
        say(f"Warning: {found['held']} If that is right, run: pixsieve subscriptions refresh {name} --yes")
    return True
