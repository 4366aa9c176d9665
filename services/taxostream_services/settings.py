"""Settings: flags, then `TAXOSTREAM_*` variables, then `taxostream.toml`."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict
from pydantic_settings import EnvSettingsSource as Variables

from taxostream.bus import Bus, BusOptions, open_bus
from taxostream.errors import InputError
from taxostream.registry import Registry, open_registry
from taxostream.taxonomy.names import quoted

if TYPE_CHECKING:
    from taxostream.adjusting.adjuster import Options

FILE = Path("taxostream.toml")
PREFIX = "TAXOSTREAM_"

_BUS = BusOptions()
# What Kubernetes sets in every pod for a service whose name starts with "taxostream".
_SERVICE_LINK = re.compile(r"\w*_(SERVICE_(HOST|PORT\w*)|PORT_\d+_TCP\w*)=.*|\w*_PORT=tcp://.*")


class Settings(BaseSettings):
    """Every setting. `Settings(...)` holds just what it is given; `load_settings` looks around."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_nested_delimiter="__", env_ignore_empty=True, frozen=True
    )

    home: Path = Path(".taxostream")
    bus: SecretStr = SecretStr("")
    registry: SecretStr = SecretStr("")
    prefix: str = _BUS.prefix
    partitions: int = Field(default=_BUS.partitions, gt=0)
    bus_timeout: float = Field(default=_BUS.timeout, gt=0, allow_inf_nan=False)
    session_timeout: float = Field(default=_BUS.session_timeout, gt=0, allow_inf_nan=False)
    retention_bytes: int = Field(default=_BUS.retention_bytes, gt=0)
    kafka_client: Literal["kafka-python", "confluent"] = _BUS.client
    kafka: dict[str, str | int | bool] = Field(default={}, repr=False, exclude=True)

    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = Field(default=None, ge=0, le=65535)
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    console_host: str = "127.0.0.1"
    console_port: int | None = Field(default=None, ge=0, le=65535)
    console_token: SecretStr = SecretStr("")

    min_confidence: float = Field(default=0.0, ge=0, le=1)
    top: int = Field(default=0, ge=0)
    explain: bool = False
    review_share: float = Field(default=0.02, ge=0, le=1)
    review_per_minute: float = Field(default=120.0, gt=0, allow_inf_nan=False)

    publish: Literal["auto", "manual"] = "auto"
    adjust_interval: float = Field(default=3600.0, gt=0, allow_inf_nan=False)
    adjust_cooldown: float = Field(default=60.0, ge=0, allow_inf_nan=False)
    search_seconds: float = Field(default=60.0, ge=0, allow_inf_nan=False)
    corpus_pages: int = Field(default=200_000, gt=0)
    corpus_bytes: int = Field(default=1 << 30, gt=0)
    keep_versions: int = Field(default=10, ge=1)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)

    def open_bus(self) -> Bus:
        options = BusOptions(
            prefix=self.prefix,
            partitions=self.partitions,
            timeout=self.bus_timeout,
            session_timeout=self.session_timeout,
            retention_bytes=self.retention_bytes,
            client=self.kafka_client,
            kafka=self.kafka,
        )
        return open_bus(self.bus.get_secret_value(), self.home.expanduser(), options)

    def adjusting(self) -> "Options":
        from taxostream.adjusting.adjuster import Options

        return Options(self.search_seconds, self.corpus_pages, self.corpus_bytes)

    def revealed(self) -> dict[str, Any]:
        """Every value, passwords included, as JSON that `Settings(**...)` takes back."""
        secrets = {name: v.get_secret_value() for name, v in self if isinstance(v, SecretStr)}
        return self.model_dump(mode="json") | secrets | {"kafka": self.kafka}

    def open_registry(self) -> Registry:
        return open_registry(self.registry.get_secret_value(), self.home.expanduser(), self.prefix)


def load_settings(config: Path | None = None, **flags: object) -> Settings:
    """Gather the settings, or raise InputError, which quotes no value. None is no flag."""
    file = config or FILE
    from_file = _read_file(file) if config or file.exists() else {}
    from_variables = _read_variables()
    from_flags = {key: value for key, value in flags.items() if value is not None}
    values: dict[str, Any] = from_file | from_variables | from_flags
    if all(isinstance(layer.get("kafka"), dict) for layer in (from_file, from_variables)):
        values["kafka"] = from_file["kafka"] | from_variables["kafka"]
    try:
        return Settings(**values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = str(fault["loc"][0])
        place = f"{file}, {key}"
        if key in from_flags:
            place = "--" + key.replace("_", "-")
        elif key in from_variables:
            place = PREFIX + key.upper()
        raise InputError(f"{place}: {fault['msg'].replace('Input', 'it', 1)}") from None


def _read_file(file: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(file.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{file}: cannot read it: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{file}: not valid TOML in UTF-8: {error}") from None
    for key in values:
        _check_known(str(file), key, Settings.model_fields)
    return values


def _read_variables() -> dict[str, Any]:
    known = [PREFIX + key.upper() for key in Settings.model_fields]
    for name, value in os.environ.items():
        if name.startswith(PREFIX) and not _SERVICE_LINK.fullmatch(f"{name}={value}"):
            _check_known("the environment", name.partition("__")[0], known)
    try:
        return Variables(Settings)()
    except ValueError:
        raise InputError(
            f"{PREFIX}KAFKA: it must be a JSON object; or set one {PREFIX}KAFKA__NAME an option"
        ) from None


def _check_known(place: str, key: str, known: Iterable[str]) -> None:
    names = {name.lower().removeprefix(PREFIX.lower()): name for name in known}
    if key not in names.values():
        bare = key.lower().removeprefix(PREFIX.lower())
        nearest = names[difflib.get_close_matches(bare, names, 1, cutoff=0)[0]]
        raise InputError(f"{place}: no setting {quoted(key)}; did you mean {quoted(nearest)}?")
