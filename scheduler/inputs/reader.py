"""From what the user names to a stream of items."""

import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol

from scheduler.inputs.lists import BadLine, Entry, Fault, ListError, ListFile, read_list
from scheduler.inputs.lists.entries import is_host, is_url, names_a_picture
from scheduler.inputs.lists.typed import TypedList
from store.codes import Kind
from store.errors import BadValue, UserError
from store.names.extents import Extent, is_pattern
from store.names.file_names import name_of_path, path_of_name
from store.names.s3_urls import SCHEME, ObjectName, parse_s3
from store.names.urls import BadUrl, Url, holds_several_urls, is_address, parse_url, redact
from store.queue.items import FILES, Context, NewItem
from store.queue.job_options import JobOptions

STDIN = "-"
_LINK = "a link to a folder is not followed; name that folder too"
# These end the names of files, and no top-level domain.
_LIST_NAME = re.compile(r"[^/]*\.(?:txt|csv|tsv|jsonl?|ndjson|gz|log|list|lst|xlsx?|xml)\Z", re.I)


class Problem(NamedTuple):
    """A line or a folder that could not be read. The rest goes on."""

    where: str
    text: str


@dataclass(frozen=True)
class Access:
    """What the one who submits a job may name. Each gives the reason if the answer is no."""

    path: Callable[[], str | None] = lambda: None
    bucket: Callable[[ObjectName], str | None] = lambda _: None


class Sift(Protocol):
    def __call__(
        self, entries: Iterable[NewItem | Problem], /, *, is_log: bool, is_pipe: bool
    ) -> Iterable[NewItem | Problem]:
        """What to keep of one input."""


def _keep_all(entries: Iterable[NewItem | Problem], **_: bool) -> Iterable[NewItem | Problem]:
    return entries


class InputReader:
    def __init__(
        self,
        options: JobOptions,
        access: Access,
        is_image: Callable[[bytes], bool],
        say: Callable[[str], None],
        sift: Sift | None = None,
    ) -> None:
        """`is_image` tells an image from a list by its first bytes. `say` is told how each list is read."""
        self._say = say
        self._sift: Sift = sift or _keep_all
        self._options = options
        self._access = access
        self._is_image = is_image

    def check(self, texts: Sequence[str]) -> list[str]:
        """Refuse the job now if an input cannot work. Return the inputs in the form that the job keeps."""
        return [self._checked(text) for text in texts]

    def read(self, texts: Iterable[str]) -> Iterator[NewItem | Problem]:
        for text in texts:
            if text == STDIN:
                # Unbuffered, so that a read gives what has come and does not wait for more.
                with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stream:
                    yield from self.read_list(stream, "stdin", Path.cwd(), is_pipe=is_pipe(text))
            elif is_folder_pattern(text):
                for tenant in tenant_folders(Extent.parse(text)):
                    yield from [tenant] if isinstance(tenant, Problem) else _walk(Path(tenant))
            elif (path := _existing_path(text)) is None:
                yield from self._sift([self.remote_item(text)], is_log=False, is_pipe=False)
            elif path.is_dir():
                yield from _walk(path)
            elif self._is_image_file(path):
                yield _file_item(path)
            else:
                with path.open("rb", buffering=0) as stream:
                    yield from self.read_list(stream, str(path), path.parent, is_pipe=is_pipe(text))

    def read_list(
        self, stream: BinaryIO, name: str, folder: Path | None, *, is_pipe: bool = False
    ) -> Iterator[NewItem | Problem]:
        """A relative path in the list is looked for here, then in `folder`. With None, no path is read."""
        try:
            entries = read_list(stream, name, self._options.column, is_pipe=is_pipe)
            if entries.read_as:
                self._say(f"Reading {name} {entries.read_as}.")
            yield from self._sift(
                self._items(entries, name, folder), is_log=entries.hosts_only, is_pipe=is_pipe
            )
        except ListError as error:
            raise UserError(f"Cannot read {error}.") from error

    def _items(self, entries: ListFile, name: str, folder: Path | None) -> Iterator[NewItem | Problem]:
        for entry in entries:
            if isinstance(entry, BadLine):
                yield Problem(f"{name}, line {entry.line}", entry.problem)
                continue
            try:
                yield self._listed_item(entry.text, folder)
            except BadUrl as error:  # not its quotation: a line may hold a token or a person's name
                yield Problem(f"{name}, line {entry.line}", error.cause)
            except UserError as error:
                yield Problem(f"{name}, line {entry.line}", str(error))

    def read_typed(self, text: str) -> Iterator[NewItem | Problem]:
        """For a form, where no path may be named."""
        typed = TypedList(text)
        try:
            for entry in read_list(typed.open(), typed.name, self._options.column):
                try:
                    if isinstance(entry, BadLine) or not (is_url(entry.text) or is_domain(entry.text)):
                        raise BadValue(_what_is_wrong(entry))
                    yield self.remote_item(entry.text)
                except UserError as error:
                    yield Problem(typed.where(entry.line), str(error))
        except ListError as error:
            raise UserError(f"Cannot read {error}.") from error

    def remote_item(self, text: str) -> NewItem:
        """For a URL, a domain or a bucket that was typed."""
        try:
            return self._remote_item(text)
        except BadUrl as error:
            raise BadValue(str(error)) from None

    def _remote_item(self, text: str) -> NewItem:
        if text[:5].lower() == SCHEME:
            extent = Extent.parse(text)
            prefix = parse_s3(extent.text)
            if refusal := self._access.bucket(prefix):
                raise BadValue(refusal)
            context = bucket_context(extent).to_json()
            return NewItem(Kind.LISTING, prefix.url, prefix.origin, prefix.origin, context, scope="listing ")
        kind = Kind.LISTED if is_url(text) else Kind.SITE
        url = self._parse(text)
        context = Context(userinfo=url.userinfo).to_json() if url.userinfo else None
        return NewItem(kind, url.href, url.origin, url.host, context)

    def with_typed_addresses(self, texts: Sequence[str]) -> JobOptions:
        """The options, with each address that the operator typed open at its port."""
        endpoints = list(self._options.network.typed_endpoints)
        for text in texts:
            if text == STDIN or text[:5].lower() == SCHEME or is_folder_pattern(text) or _existing_path(text):
                continue
            url = self._parse(text)
            addresses = ["127.0.0.1", "::1"] if url.host == "localhost" else filter(is_address, [url.host])
            ports = [443, 80] if url.port == 443 and not is_url(text) else [url.port]
            endpoints += [f"{address} {port}" for address in addresses for port in ports]
        network = replace(self._options.network, typed_endpoints=tuple(dict.fromkeys(endpoints)))
        return replace(self._options, network=network)

    def _parse(self, text: str) -> Url:
        if holds_several_urls(text):
            raise BadUrl("several addresses; give each on a line of its own")
        if not is_url(text):
            bare = f"[{text}]" if ":" in text and is_address(text) else text
            text = f"http://{bare}" if re.match(r"[^/]*:80(?:/|\Z)", bare) else f"https://{bare}"
        return parse_url(text, max_bytes=self._options.limits.max_url_bytes)

    def _checked(self, text: str) -> str:
        if text == STDIN:
            return text
        if is_folder_pattern(text):
            pattern = Extent.parse(text)
            if refusal := self._access.path():
                raise BadValue(f"{text}: {refusal}")
            if not any(tenant_folders(pattern)):
                raise UserError(f"No folder matches {pattern.text}.")
            return pattern.text
        if (path := _existing_path(text)) is None:
            if (not is_url(text) and not is_domain(text)) or text.startswith("file:"):
                raise UserError(
                    f"There is no file or folder {redact(text)!r}, and it is not a URL or a domain."
                )
            item = self.remote_item(text)
            return item.url if item.kind is Kind.LISTING and is_pattern(text) else redact(text)
        if not os.access(path, os.R_OK):
            raise UserError(f"Cannot read {path}: permission denied.")
        if (path.is_dir() or self._is_image_file(path)) and (refusal := self._access.path()):
            raise BadValue(f"{path}: {refusal}")
        return name_of_path(str(path))

    def _is_image_file(self, path: Path) -> bool:
        if not path.is_file():  # a pipe can be read only once
            return False
        with path.open("rb") as file:
            return self._is_image(file.read(4096)) or names_a_picture(path.name)

    def _listed_item(self, text: str, folder: Path | None) -> NewItem:
        if text[:5].lower() == SCHEME and is_pattern(text):
            raise BadValue("a pattern of tenants cannot stand in a list; name it as an input")
        if is_url(text) or is_domain(text):
            return self._remote_item(text)
        if refusal := "a local path is not allowed here" if folder is None else self._access.path():
            raise BadValue(refusal)
        for path in (Path(text), Path(folder or "", text)):
            if os.path.isfile(path):  # noqa: PTH113 (it does not raise on a name that is too long)
                return _file_item(path.absolute())
            if os.path.isdir(path):  # noqa: PTH112 (a stray "/" in a list must not scan the whole disk)
                raise BadValue("a folder is scanned only when it is named on the command line")
        raise BadValue("not a URL, a domain or a file that exists")


def is_pipe(text: str) -> bool:
    """Whether this input gives its lines as they are written, and only once."""
    try:
        mode = os.stat(sys.stdin.fileno() if text == STDIN else text).st_mode  # noqa: PTH116 (a descriptor)
    except (OSError, ValueError):
        return False
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))


def is_domain(text: str) -> bool:
    host = text.partition("/")[0]
    return is_host(text) and not _LIST_NAME.match(host) and not names_a_picture(host)


def is_folder_pattern(text: str) -> bool:
    if not is_pattern(text) or is_url(text) or os.path.isfile(text):  # noqa: PTH113 (a long name)
        return False
    return not is_domain(text) or _existing_path(text.partition("/")[0]) is not None


def bucket_context(extent: Extent) -> Context:
    """Of an object that is there because all of the extent is listed."""
    whole = extent.covers_source(extent.source)
    return Context(source=extent.source, whole=whole, within=None if whole else extent.text, via="bucket")


def tenant_folders(pattern: Extent) -> Iterator[str | Problem]:
    """A link is not followed, since a customer could point it at somebody else's files."""
    pending = [(pattern.root, pattern.text.removeprefix(pattern.root).split("/")[:-1])]
    while pending:
        folder, (segment, *rest) = pending.pop()
        try:
            for name in sorted(os.listdir(folder)) if segment == "*" else [segment]:  # noqa: PTH208
                if not (path := Path(folder, name)).is_dir():
                    continue
                if path.is_symlink():
                    if not pattern.covers_source(str(path.resolve().joinpath(*rest))):  # or it is an alias
                        yield Problem(str(path), _LINK)
                elif rest:
                    pending.append((str(path), rest))
                else:
                    yield str(path)
        except OSError as error:
            yield Problem(folder, error.strerror or "cannot be read")


def _what_is_wrong(entry: Entry | BadLine) -> str:
    if isinstance(entry, BadLine) and entry.problem is not Fault.NO_TARGET:
        return entry.problem
    return "not a URL or a domain"


def _existing_path(text: str) -> Path | None:
    if not text or (is_url(text) and not text.startswith("file:")):
        return None
    path = path_of_name(text)
    if not os.path.exists(path):  # noqa: PTH110 (it does not raise on a name that is too long)
        return None
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _file_item(path: Path) -> NewItem:
    context = Context(source=name_of_path(str(path.parent)), via="file").to_json()
    return NewItem(Kind.FILE, name_of_path(str(path)), FILES, FILES, context)


def _walk(folder: Path) -> Iterator[NewItem | Problem]:
    """Links to folders are not followed, so the walk cannot loop or leave."""
    context = Context(source=name_of_path(str(folder)), whole=True, via="file").to_json()
    pending = [str(folder)]
    while pending:
        current = pending.pop()
        try:
            with os.scandir(current) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
                    elif entry.is_dir():
                        yield Problem(entry.path, _LINK)
                    else:
                        yield NewItem(Kind.FILE, name_of_path(entry.path), FILES, FILES, context)
        except OSError as error:
            yield Problem(current, error.strerror or "cannot be read")
