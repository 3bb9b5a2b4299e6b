"""`export` and `squid-helper`: giving the list to filters."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from pixsieve.cli.output import printable, say
from pixsieve.cli.overrides import ApprovedOnly, Author, author_or_user
from reports.blocklist.list_formats import ListFormat
from store.errors import BadValue, Conflict

if TYPE_CHECKING:
    from reports.blocklist.formats import ListText
    from reports.blocklist.publishing import Blocklist
    from store.database import Store

UNCHANGED = 3
_SORTS = {"domains": "domain", "addresses": "address", "urls": "URL", "exceptions": "exception"}


def export(
    format: Annotated[ListFormat | None, Argument(metavar="FORMAT", help=", ".join(ListFormat))] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The file to replace; for ut1, the folder.")
    ] = None,
    part: Annotated[
        str | None, Option(help="Of a format with several files, print this one, such as `allow`.")
    ] = None,
    diff: Annotated[bool, Option("--diff", help="Show what would change, and change nothing.")] = False,
    confirm: Annotated[
        bool, Option("--confirm", "--yes", help="Let a large change through, to feeds and helpers too.")
    ] = False,
    confirm_only: Annotated[
        str | None, Option(metavar="ID", help="Let one held change through. --diff shows their ids.")
    ] = None,
    exit_code: Annotated[
        bool, Option("--exit-code", help=f"With -o: exit with 0 if the file changed, and {UNCHANGED} if not.")
    ] = False,
    approved_only: ApprovedOnly = None,
    author: Author = None,
) -> None:
    """Write the blocklist for a DNS server, a proxy or a firewall."""
    if format is None and (output or part or not (diff or confirm or confirm_only)):
        raise BadValue(f"Name a format: {', '.join(ListFormat)}.")
    if diff and (confirm or confirm_only):
        raise BadValue("--diff changes nothing, so it does not go with --confirm.")
    output = None if output == Path("-") else output
    if part and (output or diff):
        raise BadValue("--part is for printing one file; -o and --diff cover them all.")
    if exit_code and (diff or not output):
        raise BadValue("--exit-code says whether a file was written, so it needs -o, and no --diff.")
    from pixsieve.stores import existing_store
    from reports.blocklist.list_files import paths_of, write_files
    from reports.blocklist.publishing import confirm_list, published_list

    store = existing_store()
    if confirm or confirm_only:
        confirm_list(store, author_or_user(author), confirm_only)
        say("Confirmed. Feeds, helpers and the settings' exports follow by themselves.")
    if diff:
        _show_diff(store, format, output, approved_only)
    elif format and output:
        found = published_list(store, approved_only=approved_only)
        text, changed = write_files(
            store, format, output, found, approved_only=approved_only, confirmed=confirm
        )
        paths = ", ".join(map(str, paths_of(format, output).values()))
        say(f"Wrote {paths}." if changed else f"Unchanged: {paths}.")
        _summarise(found, text)
        if found.held and not (exit_code and changed):
            raise Conflict(f"{output} is not up to date. {found.held}")
        if found.held:
            say(f"Warning: {found.held}")
        if exit_code and not changed:
            raise Exit(UNCHANGED)
    elif format:
        _print(store, format, part, approved_only)


def squid_helper(approved_only: ApprovedOnly = None) -> None:
    """Answer Squid's external ACL look-ups from memory. docs/filters.md has the lines for squid.conf."""
    from pixsieve.settings import load_settings
    from pixsieve.squid_helper import serve

    serve(load_settings(), approved_only, say)


def _print(store: "Store", format: str, part: str | None, approved_only: bool | None) -> None:
    from reports.blocklist.publishing import current_list

    found = current_list(store, approved_only=approved_only)
    text = found.text(format)
    if part is not None and part not in text.names:
        raise BadValue(f"The parts of {format} are: {', '.join(text.names)}.")
    sys.stdout.buffer.writelines(map(str.encode, text.chunks(part or text.names[0])))
    sys.stdout.buffer.flush()
    _summarise(found, text)
    if part is None and (others := [name for name in text.names[1:] if name in text.filled]):
        say(f"Some entries are in other files: use -o, or --part {' and --part '.join(others)}.")
    if found.held:
        say(f"Warning: this is newer than the published list. {found.held}")


def _show_diff(store: "Store", format: str | None, output: Path | None, approved_only: bool | None) -> None:
    from reports.blocklist.brake import OF_SUBSCRIPTION, find_holds
    from reports.blocklist.list_files import Texts, differences, texts_in, texts_of
    from reports.blocklist.publishing import current_list

    def texts(past_the_brake: bool) -> Texts:
        found = current_list(store, approved_only=approved_only, past_the_brake=past_the_brake)
        return texts_of(found.text(format)) if format else {"entries": [found.entries()].copy}

    signs = Counter[str]()
    for line in differences(texts_in(format, output) if format and output else texts(False), texts(True)):
        print(printable(line))
        signs[line[0]] += 1
    with store.read() as connection:
        for hold in find_holds(connection):
            say(f"Held: {hold.why} To let only this through: pixsieve export --confirm-only {hold.id}")
        if not format and any(hold.part == OF_SUBSCRIPTION for hold in find_holds(connection)):
            say("To see a subscribed list's names too, name a format: pixsieve export adblock --diff")
    say(f"Lines to add: {signs['+']:,}. To remove: {signs['-']:,}. Nothing was changed.")


def _summarise(found: "Blocklist", text: "ListText") -> None:
    def counted(counts: dict[str, int]) -> str:
        return ", ".join(
            f"{count:,} {_SORTS[sort] if count == 1 else sort.replace('url', 'URL')}"
            for sort, count in counts.items()
            if count
        )

    say(f"The list has {counted(text.entries) or 'no entries'}.")
    if left_out := counted(text.left_out):
        say(f"This format cannot express {left_out}. `pixsieve check NAME` says what it does with a name.")
    if found.approved_only:
        say("Only what a person has blocked is listed; --all-verdicts lists the verdicts too.")
