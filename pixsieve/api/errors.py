"""From an error to a status and a sentence."""

import logging
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from classifiers.errors import ClassifierError
from store.errors import Conflict, NotFound, StoreError, UserError

log = logging.getLogger(__name__)


class Unauthorized(UserError):
    pass


class Forbidden(UserError):
    pass


class TooLarge(UserError):
    pass


EXPLAINED = (UserError, ClassifierError, RequestValidationError, HTTPException)

_STATUSES: dict[type[Exception], HTTPStatus] = {
    Unauthorized: HTTPStatus.UNAUTHORIZED,
    Forbidden: HTTPStatus.FORBIDDEN,
    NotFound: HTTPStatus.NOT_FOUND,
    Conflict: HTTPStatus.CONFLICT,
    TooLarge: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    ClassifierError: HTTPStatus.SERVICE_UNAVAILABLE,
}


def explain(error: Exception) -> tuple[HTTPStatus, str]:
    if isinstance(error, StoreError):
        # Its message says where the store is, and the caller may have no token.
        log.warning("%s", error)
        return HTTPStatus.SERVICE_UNAVAILABLE, "The store cannot be used just now. The server's log says why."
    if isinstance(error, HTTPException):
        return HTTPStatus(error.status_code), error.detail
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"][1:] or first["loc"]))
        return HTTPStatus.UNPROCESSABLE_ENTITY, f"{where}: {first['msg']}."
    found = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return next(found, HTTPStatus.UNPROCESSABLE_ENTITY), str(error)
