"""Serving the dashboard's files, and plotly's JavaScript from its wheel."""

import mimetypes
import os
from pathlib import Path

from fastapi import FastAPI, Request, Response
from starlette.middleware.gzip import GZipMiddleware
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

STATIC = Path(__file__).with_name("static")
_EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
"""Plotly adds an empty style element, and fills it through the CSS object model."""
POLICY = (
    f"default-src 'none'; script-src 'self'; style-src 'self' {_EMPTY_STYLE}; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# `no-cache` keeps a file but asks before each use, so that an upgrade never mixes old modules with new.
_HEADERS = {"Content-Security-Policy": POLICY, "Referrer-Policy": "no-referrer", "Cache-Control": "no-cache"}

mimetypes.add_type("text/javascript", ".js")  # a host's own table may say otherwise, and modules insist


class _Files(StaticFiles):
    def file_response(
        self,
        full_path: str | os.PathLike[str],
        stat_result: os.stat_result,
        scope: Scope,
        status_code: int = 200,
    ) -> Response:
        response = super().file_response(full_path, stat_result, scope, status_code)
        response.headers.update(_HEADERS)
        return response


def add_dashboard(app: FastAPI) -> None:
    own, plotly = _Files(directory=STATIC), _Files(packages=[("plotly", "package_data")])
    app.mount("/static", own, "static")
    app.mount("/plotly", GZipMiddleware(plotly, compresslevel=1), "plotly")

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def dashboard(request: Request) -> Response:
        return await own.get_response("index.html", request.scope)
