"""What the Kafka bus needs of a client library: a producer and a consumer, and their settings."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Final, Literal
from urllib.parse import urlsplit

import msgspec

from taxostream import limits
from taxostream.bus.port import HEADER_BYTES, BusOptions, Message, Offsets, Record
from taxostream.errors import InputError, TaxostreamError, UnavailableError

MESSAGE_BYTES: Final = limits.EVENT_BYTES + 2 * HEADER_BYTES
"""The largest event, its key and headers, and Kafka's own framing."""

PRODUCE_BATCH_BYTES: Final = 512 << 10
"""Under a broker's default limit, so that small events pass on topics that others created."""


class Security(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """The settings that pass through, under kafka-python's names for either client.

    No others do: `acks=1`, for one, would silently end the guarantees.
    """

    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "GSSAPI"] | None = None
    sasl_plain_username: str | None = None
    sasl_plain_password: str | None = None
    sasl_kerberos_service_name: str | None = None
    ssl_cafile: str | None = None
    ssl_certfile: str | None = None
    ssl_keyfile: str | None = None
    ssl_password: str | None = None
    ssl_crlfile: str | None = None
    ssl_ciphers: str | None = None
    ssl_check_hostname: bool = True


class Cluster:
    """Where Kafka is and how to log in, checked; and the errors that name it."""

    def __init__(self, url: str, options: BusOptions) -> None:
        self.servers = _servers(url)
        self.place = f"Kafka at {self.servers}"
        self.timeout = options.timeout
        self.timeout_ms = int(options.timeout * 1000)
        self.session_ms = int(options.session_timeout * 1000)
        # The others learn of a rebalance at their next heartbeat, and all wait until then.
        self.heartbeat_ms = min(500, self.session_ms // 3)
        try:
            security = msgspec.convert(dict(options.kafka), Security, strict=False)
        except msgspec.ValidationError as error:
            known = ", ".join(Security.__struct_fields__)
            raise InputError(f"Kafka settings: {error}; the settings are {known}") from None
        self.security: dict[str, str | bool] = msgspec.to_builtins(security)
        for kind in ("sasl", "ssl"):
            wanted = kind.upper() in (security.security_protocol or "")
            if not wanted and any(name.startswith(kind) for name in self.security):
                raise InputError(
                    f"Kafka settings: {kind}_* would be ignored; set a security_protocol "
                    f"with {kind.upper()} in it, such as SASL_SSL"
                )
        if "SASL" in (security.security_protocol or ""):
            login = security.sasl_plain_username and security.sasl_plain_password
            if not (security.sasl_mechanism == "GSSAPI" or (security.sasl_mechanism and login)):
                raise InputError(
                    "Kafka settings: SASL needs sasl_mechanism, sasl_plain_username and "
                    "sasl_plain_password"
                )

    def unavailable(self, cause: object) -> UnavailableError:
        return UnavailableError(
            f"{self.place}: not available ({cause}); check that it runs, its address, "
            "and the SASL and TLS settings"
        )

    def refused(self, cause: object) -> TaxostreamError:
        return TaxostreamError(
            f"{self.place}: it refused the request ({cause}); check this user's permissions"
        )

    def too_large(self, name: str) -> InputError:
        return InputError(
            f"{self.place}: an event is too large for {name}; set the topic's "
            f"max.message.bytes to {MESSAGE_BYTES}"
        )


class ClientProducer(ABC):
    @abstractmethod
    def send(self, name: str, messages: Sequence[Message]) -> None:
        """Return once each is acknowledged, or raise one of the cluster's errors."""

    @abstractmethod
    def close(self) -> None:
        """Drop whatever is queued."""


class ClientConsumer(ABC):
    """Subscribes if `group` is given; otherwise reads exactly the partitions of `start`."""

    @abstractmethod
    def fetch(self, timeout: float) -> list[Record]:
        """At most `limits.POLL_MESSAGES` records. Rebalances happen only in here."""

    @abstractmethod
    def assigned(self) -> set[int]: ...

    @abstractmethod
    def commit(self, offsets: Offsets) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...


def _servers(url: str) -> str:
    scheme, _, servers = url.removesuffix("/").partition("://")
    try:
        addresses = [urlsplit(f"//{server}") for server in servers.split(",")]
        valid = all(address.hostname and address.port != 0 for address in addresses)
    except ValueError:
        valid = False
    if scheme != "kafka" or not valid or set(servers) & set("@/?# "):
        # The URL is not shown: it may hold a password.
        raise InputError(
            "the bus's URL is not valid; write kafka://host:9092, with commas between hosts, "
            "and give any login in the Kafka settings"
        )
    return ",".join(a.netloc if a.port else f"{a.netloc}:9092" for a in addresses)
