"""Who may use the console: anyone on this machine or, with a token, whoever has that."""

import hashlib
import hmac
import ipaddress
import re
import time
from typing import Final

from starlette.datastructures import Headers
from starlette.requests import cookie_parser

from taxostream.errors import InputError

SESSION_COOKIE: Final = "taxostream_session"
SESSION_SECONDS: Final = 7 * 86_400

_TOKEN = re.compile(r"[!-~]{16,}")
_HOST = re.compile(r"(?:\[([^\]]+)\]|([^:]+))(?::[0-9]+)?")
_MAKE_ONE = "such as the output of `openssl rand -hex 24`"


class Access:
    """Raises InputError for an address that others could reach without a token."""

    def __init__(self, address: str, token: str) -> None:
        if token and not _TOKEN.fullmatch(token):
            raise InputError(
                f"console_token: it must be 16 or more ASCII characters and no spaces, {_MAKE_ONE}"
            )
        if not token and not _is_loopback(address):
            raise InputError(
                f"console_host: on {address!r}, anyone who reaches this machine could roll back "
                f"models and send labels; set TAXOSTREAM_CONSOLE_TOKEN to a secret, {_MAKE_ONE}"
            )
        self.needs_token = bool(token)
        self._key = _digest(token)

    def knows_host(self, headers: Headers) -> bool:
        """False for another site's name, which its owner may have pointed at this machine.

        With a token any name will do, since a browser sends no other name our cookie.
        """
        if self.needs_token:
            return True
        host = _HOST.fullmatch(headers.get("host", ""))
        return host is not None and _is_loopback(host[1] or host[2])

    def admits(self, headers: Headers) -> bool:
        if not self.needs_token:
            return True
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.is_token(token)
        session = cookie_parser(headers.get("cookie", "")).get(SESSION_COOKIE, "")
        expiry = session.partition(".")[0]
        genuine = hmac.compare_digest(_digest(session), _digest(self._signed(expiry)))
        return genuine and int(expiry) > time.time()

    def is_token(self, text: str) -> bool:
        """In a time that tells nothing of the token, not even its length."""
        return hmac.compare_digest(_digest(text.strip()), self._key)

    def new_session(self) -> str:
        """A cookie's value. It outlives a restart, but not a change of token."""
        return self._signed(str(int(time.time()) + SESSION_SECONDS))

    def _signed(self, expiry: str) -> str:
        return f"{expiry}.{hmac.digest(self._key, _digest(expiry), 'sha256').hex()}"


def from_another_site(headers: Headers) -> bool:
    """Whether a browser says so. Programs send neither header, and no site can make them act."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name.lower() == "localhost"


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()
