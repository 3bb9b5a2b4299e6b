"""The command line. A command's module imports what is slow only when the command runs."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from classifiers.errors import ClassifierError
from pixsieve.cli.option_groups import with_option_groups
from pixsieve.cli.output import say
from pixsieve.crashes import crash_with_any_thread
from store.errors import BadValue, UserError

YOUNG_OBJECTS = 50_000


def main() -> None:
    crash_with_any_thread()
    # Imports make many objects and no garbage. Searching them, also at exit, is a fifth of a short run.
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)
    with errors_as_messages():
        build_app()(prog_name="pixsieve")


@contextmanager
def errors_as_messages() -> Iterator[None]:
    try:
        yield
    except (UserError, ClassifierError) as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, BadValue) else 1)
    except OSError as error:
        say(f"Error: {error.strerror or error}" + (f": {error.filename}" if error.filename else ""))
        sys.exit(1)


def build_app() -> typer.Typer:
    from pixsieve.cli.commands import COMMANDS, GROUPS

    app = _group("Find the sources that serve adult images, and list them for DNS servers and proxies.")
    for command in COMMANDS:
        app.command()(with_option_groups(command))
    for name, (summary, commands) in GROUPS.items():
        group = _group(summary)
        for command_name, command in commands.items():
            group.command(command_name)(with_option_groups(command))
        app.add_typer(group, name=name)
    return app


def _group(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
