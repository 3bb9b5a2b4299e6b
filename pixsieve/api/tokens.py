"""Tokens, and the browser sessions that they open. The store keeps only hashes of both."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from pixsieve.api.scopes import Scope
from reports.audit import Event, record, refuse_if_changed
from reports.times import iso
from store.database import Store, now, serialise
from store.errors import BadValue, Conflict, NotFound
from store.schema.access import sessions, tokens

PREFIX = "pxs_"
"""So that a token can be recognised where it should not be: in a log, or in a repository."""
SESSION_SECONDS = 12 * 3600
KIND = "token"
COLUMNS = ("name", "scope", "created", "revoked")

_NAME = re.compile(r"\w[\w.@ -]{0,63}")
_LIVE = tokens.c.revoked_at.is_(None)


@dataclass(frozen=True)
class Caller:
    token_id: int
    name: str
    scope: Scope


def new_secret() -> str:
    return secrets.token_hex(24)


def create_token(store: Store, name: str, scope: Scope, *, author: str = "") -> str:
    """Return the token, which cannot be shown again."""
    if not _NAME.fullmatch(name):
        raise BadValue("A token's name is up to 64 letters, digits, spaces and the signs . @ _ -")
    token = PREFIX + new_secret()
    with store.transaction() as connection:
        serialise(connection, "tokens")
        if _caller(connection, tokens.c.name == name):
            raise Conflict(f"There is already a token named {name!r}. Choose another name, or revoke it.")
        values = {"name": name, "scope": scope.value, "digest": _digest(token)}
        connection.execute(insert(tokens).values(**values, created_at=now(connection)))
        record(connection, [Event("create", KIND, name, f"with the {scope} scope")], author)
    return token


def revoke_token(store: Store, name: str, *, author: str = "", seen: int | None = None) -> None:
    """Its sessions end with it. `seen` is as for `refuse_if_changed`."""
    with store.transaction() as connection:
        serialise(connection, "tokens")
        refuse_if_changed(connection, [name], seen)
        revoke = update(tokens).where(tokens.c.name == name, _LIVE).values(revoked_at=now(connection))
        if not (_NAME.fullmatch(name) and connection.execute(revoke).rowcount):
            raise NotFound(f"There is no live token named {name!r}. `pixsieve token list` shows them all.")
        record(connection, [Event("revoke", KIND, name)], author)


def list_tokens(connection: Connection) -> list[dict[str, Any]]:
    return [
        dict(zip(COLUMNS, (row.name, row.scope, iso(row.created_at), iso(row.revoked_at)), strict=True))
        for row in connection.execute(select(tokens).order_by(tokens.c.id))
    ]


def caller_by_token(store: Store, token: str) -> Caller | None:
    with store.read() as connection:
        return _caller(connection, tokens.c.digest == _digest(token))


def caller_by_session(store: Store, secret: str) -> Caller | None:
    with store.read() as connection:
        open_session = (sessions.c.digest == _digest(secret)) & (sessions.c.expires_at > now(connection))
        return _caller(connection, tokens.c.id.in_(select(sessions.c.token_id).where(open_session)))


def open_session(store: Store, caller: Caller) -> str:
    secret = new_secret()
    with store.transaction() as connection:
        time = now(connection)
        connection.execute(delete(sessions).where(sessions.c.expires_at <= time))
        values = {"digest": _digest(secret), "token_id": caller.token_id}
        connection.execute(insert(sessions).values(**values, expires_at=time + SESSION_SECONDS))
    return secret


def close_session(store: Store, secret: str) -> None:
    with store.transaction() as connection:
        connection.execute(delete(sessions).where(sessions.c.digest == _digest(secret)))


def _caller(connection: Connection, which: ColumnElement[bool]) -> Caller | None:
    row = connection.execute(select(tokens).where(which, _LIVE)).first()
    return Caller(row.id, row.name, Scope(row.scope)) if row else None


def _digest(secret: str) -> bytes:
    # 192 random bits cannot be guessed, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).digest()
