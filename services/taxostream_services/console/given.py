"""What a route can ask for."""

from typing import Annotated, Final
from urllib.parse import parse_qsl

from fastapi import Depends, Request

from taxostream.errors import InputError
from taxostream_services.console.installation import Installation

_MOST_FIELDS: Final = 20


async def _installation(request: Request) -> Installation:
    installation: Installation = request.app.state.installation
    return installation


async def _form(request: Request) -> dict[str, str]:
    body = (await request.body()).decode(errors="replace")
    try:
        return dict(parse_qsl(body, max_num_fields=_MOST_FIELDS))
    except ValueError:
        raise InputError("the form has too many fields; send it from the console's page") from None


Here = Annotated[Installation, Depends(_installation)]
Form = Annotated[dict[str, str], Depends(_form)]
"""The fields that are not blank."""
