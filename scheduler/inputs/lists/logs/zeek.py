"""Zeek's `dns`, `http` and `ssl` logs, as tab-separated values or JSON. Fields are found by name."""

import re
from collections.abc import Mapping
from typing import Any

from scheduler.inputs.lists.logs.requests import Program, Request, query

_CLIENT = "id.orig_h"
_FIELDS = "#fields\t"
_ROW = re.compile(r"(?:\d{9,10}\.\d{6}|\d{4}-\d\d-\d\dT\S++)\tC[0-9A-Za-z]{8,20}\t")
_UNSET = ("-", "(empty)")


class ZeekTables:
    """Several logs may share a file. A row belongs to the last header with as many fields."""

    def __init__(self) -> None:
        self._headers: dict[int, list[str]] = {}

    def request(self, text: str) -> Request | None:
        cells = text.rstrip("\n").removeprefix(_FIELDS).split("\t")
        if _CLIENT in cells:  # `zeek-cut -m` writes the names without the mark
            self._headers[len(cells)] = cells
            return Request(Program.ZEEK)
        if names := self._headers.get(len(cells)):
            return zeek_request(dict(zip(names, cells, strict=True)))
        return None


def is_zeek_row(text: str) -> bool:
    return _ROW.match(text) is not None


def zeek_request(record: Mapping[str, Any]) -> Request | None:
    """Zeek's other logs name no site, though some have a field `host` for a client."""
    connection = record.get("id")
    nested = connection.get("orig_h") if isinstance(connection, dict) else None
    client = record.get(_CLIENT) or record.get("id_orig_h") or nested
    if client is None:
        return None
    if "query" in record:
        return query(Program.ZEEK, record["query"], record.get("qtype_name", "A"), client)
    is_http = "trans_depth" in record or "method" in record or "uri" in record
    host = record.get("host" if is_http else "server_name")
    return Request(Program.ZEEK, host if isinstance(host, str) and host not in _UNSET else "", str(client))
