"""`allow`, `block`, `audit` and `check`."""

import getpass
import os
from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Option

from pixsieve.cli.output import Format, FormatOption, print_record, print_rows, say
from pixsieve.cli.report import Limit
from reports.times import parse_time
from store.errors import BadValue

ROWS_IN_A_TABLE = 20

Names = Annotated[list[str] | None, Argument(metavar="NAME...", help="Domains, URLs or images' SHA-256.")]
Author = Annotated[str | None, Option(help="For the audit trail: your login name at first.")]
ApprovedOnly = Annotated[
    bool | None,
    Option(
        "--approved-only/--all-verdicts",
        help="List only what a person has blocked. The default under the park and bytes chains.",
    ),
]


@dataclass(frozen=True)
class OverrideOptions:
    file: Annotated[
        str | None, Option(metavar="PATH", help="Read the names from a list, or - for stdin.")
    ] = None
    column: Annotated[str | None, Option(help="The name or number of a table's column of names.")] = None
    note: Annotated[str, Option(help="Why.")] = ""
    author: Author = None
    expires: Annotated[str | None, Option(metavar="TIME", help="A date, or a span such as 30d.")] = None
    remove: Annotated[bool, Option("--remove", help="Take the override back.")] = False
    show: Annotated[bool, Option("--list", help="Show the overrides in force.")] = False
    force: Annotated[bool, Option("--force", help="Even a shared host or a top-level domain.")] = False
    format: FormatOption = Format.TABLE


def allow(names: Names = None, *, options: OverrideOptions) -> None:
    """Keep a domain, URL or image off every list, whatever its verdict."""
    _override("allow", names or [], options)


def block(names: Names = None, *, options: OverrideOptions) -> None:
    """List a domain, URL or image, whatever its verdict."""
    _override("block", names or [], options)


def audit(
    name: Annotated[str | None, Argument(metavar="[PART]", help="Only targets that contain this.")] = None,
    limit: Limit = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Who changed an override or the policy, or confirmed a list; the newest first."""
    from pixsieve.stores import current_view
    from reports.audit import COLUMNS, audit_trail

    with current_view() as connection:
        if not print_rows(audit_trail(connection, name=name, limit=limit), format, COLUMNS):
            say("Nothing to report.")


def check(
    name: Annotated[str | None, Argument(metavar="NAME", help="A host, a URL or an image's SHA-256.")] = None,
    log: Annotated[
        str | None, Option(metavar="FILE", help="Replay a proxy or DNS log, or - for stdin.")
    ] = None,
    column: Annotated[str | None, Option(help="The column of hosts, in a log that is a table.")] = None,
    approved_only: ApprovedOnly = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Say whether something is blocked, why, and since when."""
    if log is not None and name is None:
        from pixsieve.cli.name_files import replay

        replay(log, column, approved_only, format)
        return
    if name is None or log is not None:
        raise BadValue("Give either a name to check or --log FILE.")
    from pixsieve.stores import current_view
    from reports.blocklist import check as checking
    from reports.blocklist.brake import why_held

    with current_view() as connection:
        row, held = checking.check(connection, name, approved_only=approved_only), why_held(connection)
    if format is Format.TABLE:
        row = {field: value for field, value in row.items() if value not in (None, "")}
    print_record(row, format)
    if held:
        say(f"Warning: {held}")


def author_or_user(author: str | None) -> str:
    try:
        return author or os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"


def _override(word: str, names: list[str], options: OverrideOptions) -> None:
    from pixsieve.settings import load_settings
    from pixsieve.stores import current_view, existing_store
    from reports.blocklist.overrides import COLUMNS, Action, list_overrides, remove_overrides, set_overrides
    from reports.blocklist.targets import parse_target

    action, format = Action(word), options.format
    if options.show:
        if options.file or options.remove or len(names) > 1:
            raise BadValue("--list takes at most a part of a name.")
        with current_view() as connection:
            found = list_overrides(connection, action=action, name=names[0] if names else None)
            if not print_rows(found, format, COLUMNS):
                say(f"Nothing is {action}ed.")
        return
    if not names and options.file is None:
        raise BadValue(f"Name what to {action}, or give --file; --list shows what is {action}ed.")
    targets, author = [parse_target(name) for name in names], author_or_user(options.author)
    if options.file is not None:
        from pixsieve.cli.name_files import targets_in

        targets += targets_in(options.file, options.column, blocking=word == "block", removing=options.remove)
    if options.remove:
        rows = remove_overrides(existing_store(), targets, author=author, note=options.note, action=action)
    else:
        from pixsieve.policies import ready_store

        expires_at = None if options.expires is None else parse_time(options.expires, future=True)
        rows = set_overrides(
            ready_store(load_settings()),
            action,
            targets,
            author=author,
            note=options.note,
            expires_at=expires_at,
            force=options.force,
        )
    if format is not Format.TABLE or len(rows) <= ROWS_IN_A_TABLE:
        print_rows(rows, format, COLUMNS)
    done = "Removed" if options.remove else f"{action.capitalize()}ed"
    say(f"{done}: {len(rows):,}. Feeds and helpers follow within a minute; files need `pixsieve export`.")
