"""`allow`, `block`, `reviewed`, `audit` and `check`."""

import getpass
import os
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Argument, Option

from pixsieve.cli.output import Format, FormatOption, print_record, print_rows, say
from pixsieve.cli.report import Limit
from reports.times import parse_time
from store.errors import BadValue, UserError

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
    remove: Annotated[bool, Option("--remove", help="Take it back; an earlier override applies again.")] = (
        False
    )
    show: Annotated[bool, Option("--list", help="Show the overrides in force.")] = False
    force: Annotated[bool, Option("--force", help="Even a shared host or a top-level domain.")] = False
    yes: Annotated[bool, Option("--yes", help="Go ahead even if other names change.")] = False
    only: Annotated[bool, Option("--only", help="Leave the names below it to their own verdicts.")] = False
    format: FormatOption = Format.TABLE


def allow(names: Names = None, *, options: OverrideOptions) -> None:
    """Keep a domain, URL or image off every list, whatever its verdict."""
    _override("allow", names or [], options)


def block(names: Names = None, *, options: OverrideOptions) -> None:
    """List a domain, URL or image, whatever its verdict."""
    _override("block", names or [], options)


def reviewed(
    source: Annotated[str, Argument(help="Its name, or a host or URL of it.")],
    note: Annotated[str, Option(help="Why.")] = "",
    author: Author = None,
    remove: Annotated[bool, Option("--remove", help="Put it back in the review queue.")] = False,
) -> None:
    """Leave a source as it is: it leaves the review queue until there is new evidence."""
    from pixsieve.stores import current_view, existing_store
    from reports.queries.sources import find_source
    from reports.verdicts.reviews import leave_as_it_is, reopen

    with current_view() as connection:
        name = find_source(connection, source).name
    (reopen if remove else leave_as_it_is)(existing_store(), name, author=author_or_user(author), note=note)
    say(f"{name} is {'no longer ' * remove}marked as reviewed. No list has changed.")


def audit(
    name: Annotated[str | None, Argument(metavar="[PART]", help="Only targets that contain this.")] = None,
    search: Annotated[str | None, Option(metavar="TEXT", help="In the target, author or note.")] = None,
    limit: Limit = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Who ruled, reviewed, or changed the policy, a list or a token; the newest first."""
    from pixsieve.stores import current_view
    from reports.audit import COLUMNS, audit_trail

    with current_view() as connection:
        if not print_rows(audit_trail(connection, name=name, search=search, limit=limit), format, COLUMNS):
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
    """Say whether filters block something, why, and since when."""
    if log is not None and name is None:
        from pixsieve.cli.name_files import replay

        replay(log, column, approved_only, format)
        return
    if name is None or log is not None:
        raise BadValue("Give either a name to check or --log FILE.")
    from pixsieve.stores import current_view
    from reports.blocklist import check as checking

    with current_view() as connection:
        row = checking.check(connection, name, approved_only=approved_only)
    held = row["held"]
    if format is Format.TABLE:
        row["blocked"] = "partly" if row["partly"] else row["blocked"]
        hidden = ("partly", "held") if row["partly"] else ("partly", "held", "filters")
        row = {
            field: value
            for field, value in row.items()
            if value not in (None, "", []) and field not in hidden
        }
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
    from reports.blocklist.check import with_effects
    from reports.blocklist.overrides import remove_overrides, set_overrides
    from reports.blocklist.reach import ReachesFurther
    from reports.blocklist.rulings import COLUMNS, Action, list_overrides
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
    from_file, sure = [], options.yes or options.force
    if options.file is not None:
        from pixsieve.cli.name_files import targets_in

        from_file = targets_in(
            options.file, options.column, blocking=word == "block", removing=options.remove, confirmed=sure
        )
    if options.remove:
        store, targets = existing_store(), targets + from_file
        rows = remove_overrides(
            store, targets, author=author, note=options.note, action=action, confirmed=sure
        )
    else:
        from pixsieve.policies import ready_store

        expires_at = None if options.expires is None else parse_time(options.expires, future=True)
        store = ready_store(load_settings())
        try:
            rows = set_overrides(
                store,
                action,
                targets,
                from_file=from_file,
                author=author,
                note=options.note,
                expires_at=expires_at,
                sparing=options.only,
                confirmed=options.yes,
                force=options.force,
            )
        except ReachesFurther as error:
            print_rows(error.changes, format)
            or_spare = ", or --only to leave them as they are" * error.can_spare
            raise UserError(f"{error} Add --yes to go ahead{or_spare}.") from None
    rows = with_effects(store, rows)
    if format is not Format.TABLE or len(rows) <= ROWS_IN_A_TABLE:
        print_rows(rows, format, COLUMNS)
    count = len(rows) if options.remove else sum(row["in_force"] for row in rows)
    done = "Removed" if options.remove else f"{action.capitalize()}ed"
    say(f"{done}: {count:,}. Feeds and helpers follow within a minute; files need `pixsieve export`.")
    _say_consequences(rows)


def _say_consequences(rows: list[dict[str, Any]]) -> None:
    # A ruling that is not in force is the greater surprise, so it comes first.
    remarks = [remark for row in sorted(rows, key=lambda row: row["in_force"]) for remark in row["remarks"]]
    for remark in remarks[:ROWS_IN_A_TABLE]:
        say(remark)
    if len(remarks) > ROWS_IN_A_TABLE:
        say(f"And {len(remarks) - ROWS_IN_A_TABLE:,} more remarks, which --format json shows.")
    for row in rows:
        if row["effect"]:
            say(f"{row['target']}: {row['effect']}")
    if urls := sum(row["kind"] == "url" and not row["effect"] for row in rows):
        say(f"URLs among them: {urls:,}. Only a proxy that sees whole URLs can follow these.")
    if held := next((row["held"] for row in rows if row["held"]), None):
        say(f"Warning: {held}")
