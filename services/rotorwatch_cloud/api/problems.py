"""Every error as `application/problem+json` (RFC 9457)."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException as AnyHttpException

from rotorwatch.errors import InputError
from rotorwatch_cloud.refusals import NotFound, Refused
from rotorwatch_cloud.store.dialect import UNAVAILABLE

MEDIA_TYPE = "application/problem+json"


class Problem(BaseModel):
    type: str = "about:blank"
    title: str = Field(examples=["Conflict"])
    status: int = Field(examples=[409])
    detail: str = Field(examples=["the alert is already closed as confirmed"])


RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"description": meaning, "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
    for status, meaning in (("4XX", "The request was refused."), (503, "The database is unavailable."))
}


def _problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    text = detail.encode(errors="replace").decode()
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=text)
    return JSONResponse(problem.model_dump(), status, headers, MEDIA_TYPE)


_PLAINLY = {
    "missing": "is needed",
    "extra_forbidden": "is not known here",
    "string_too_short": "must not be empty",
    "string_too_long": "must have at most {max_length} characters",
    "string_pattern_mismatch": "has characters that are not allowed there",
    "string_type": "must be text",
    "greater_than": "must be more than {gt:g}",
    "greater_than_equal": "must be at least {ge:g}",
    "less_than": "must be less than {lt:g}",
    "less_than_equal": "must be at most {le:g}",
    "literal_error": "must be {expected}",
    "timezone_aware": "needs a time zone",
    "json_invalid": "is not JSON",
}


def in_plain_words(error: Mapping[str, Any]) -> str:
    """One of pydantic's errors, as a clause that names the field."""
    field = ".".join(part for part in error["loc"][1:] if isinstance(part, str)) or "the request"
    if error["type"] == "value_error":
        message = error["msg"].removeprefix("Value error, ")
        return f"{field}: {message}" if error["loc"][1:] else str(message)
    if error.get("input", "") is None:
        return f"{field} is needed"
    if plainly := _PLAINLY.get(error["type"]):
        return f"{field} {plainly.format_map(error.get('ctx', {}))}"
    clause = error["msg"].replace("Input should", "must").replace(" a valid ", " a ")
    return f"{field} {clause.partition(', ')[0]}"


def answer_with_problems(app: FastAPI) -> None:
    @app.exception_handler(AnyHttpException)
    def refused(_: Request, error: AnyHttpException) -> JSONResponse:
        return _problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        """The input is never echoed: it may be a password."""
        return _problem(422, in_plain_words(error.errors()[0])[:300])

    app.add_exception_handler(InputError, lambda _, error: _problem(422, str(error)))
    app.add_exception_handler(NotFound, lambda _, error: _problem(404, str(error)))
    app.add_exception_handler(Refused, lambda _, error: _problem(409, str(error)))
    for outage in UNAVAILABLE:
        app.add_exception_handler(
            outage, lambda *_: _problem(503, "the database is unavailable", {"Retry-After": "2"})
        )
    app.add_exception_handler(Exception, lambda *_: _problem(500, "the server's log has the cause"))
