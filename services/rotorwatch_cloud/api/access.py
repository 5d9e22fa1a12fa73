"""Who is calling, and whether their role allows it."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from rotorwatch_cloud.accounts import ROLES, Caller, Role, authenticate
from rotorwatch_cloud.runtime.cloud import Cloud


async def _cloud(request: Request) -> Cloud:
    cloud: Cloud = request.app.state.cloud
    return cloud


TheCloud = Annotated[Cloud, Depends(_cloud)]
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def unauthorised(detail: str = "this needs a valid bearer token") -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


def _at_least(role: Role) -> Callable[..., Caller]:
    def check(cloud: TheCloud, bearer: Bearer) -> Caller:
        if bearer is None:
            raise unauthorised()
        with cloud.read() as db:
            caller = authenticate(db, bearer.credentials, cloud.clock())
        if caller is None:
            raise unauthorised()
        if ROLES.index(caller.role) < ROLES.index(role):
            raise HTTPException(403, f"this needs the {role} role")
        return caller

    return check


VIEWER, OPERATOR, ADMIN = (Depends(_at_least(role)) for role in ROLES)
Viewer = Annotated[Caller, VIEWER]
Operator = Annotated[Caller, OPERATOR]
Admin = Annotated[Caller, ADMIN]
