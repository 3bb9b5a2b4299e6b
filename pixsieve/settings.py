"""Settings: flags first, then PIXSIEVE_* variables, then a TOML file."""

import json
import os
import re
import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import AfterValidator, BaseModel, BeforeValidator, ByteSize, Field, FilePath, ValidationError
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from reports.blocklist.list_formats import ListFormat
from reports.changes.kinds import ChangeKind
from store.errors import BadValue
from store.queue.job_options import JobOptions, Limits

CONFIG_VARIABLE = "PIXSIEVE_CONFIG"


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _split_urls(value: object) -> object:
    """A URL may hold commas of its own, as a mail URL does between addresses."""
    return re.split(r"[\s,]+(?=[\w+.-]+://)", value.strip()) if isinstance(value, str) else value


def _split_paths(value: object) -> object:
    """A path may hold blanks."""
    return [path.strip() for path in value.split(",") if path.strip()] if isinstance(value, str) else value


def _from_json(value: object) -> object:
    """A variable holds a list as JSON."""
    if isinstance(value, str) and not value.lstrip().startswith("["):
        raise ValueError("it must be a list in square brackets, not one string")
    return json.loads(value) if isinstance(value, str) else value


class ExportSetting(BaseModel, frozen=True, extra="forbid"):
    format: ListFormat
    path: Path
    approved_only: bool | None = None


class SubscriptionSetting(BaseModel, frozen=True, extra="forbid"):
    location: str = Field(repr=False)
    hours: float = 24
    column: str | None = None


def _with_locations(value: object) -> object:
    """A list that needs no options is given by its location alone."""
    value = json.loads(value) if isinstance(value, str) else value
    if not isinstance(value, dict):
        return value
    return {name: {"location": one} if isinstance(one, str) else one for name, one in value.items()}


def _with_own_paths(exports: tuple[ExportSetting, ...]) -> tuple[ExportSetting, ...]:
    if len({one.path for one in exports if one.path.is_absolute()}) < len(exports):
        raise ValueError("each export needs a path of its own, which starts with /")
    return exports


Words = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]
Urls = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_urls)]
Size = Annotated[ByteSize, Field(gt=0)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PIXSIEVE_", env_ignore_empty=True, frozen=True)

    database_url: str = Field(
        default_factory=lambda: f"sqlite:///{platformdirs.user_data_path('pixsieve') / 'pixsieve.db'}",
        repr=False,
    )
    broker_url: str | None = Field(None, repr=False)
    cache_dir: Path = Field(default_factory=lambda: platformdirs.user_cache_path("pixsieve"))

    # How this machine works.
    precision: Literal["auto", "f32"] = "auto"
    memory_budget: Size = ByteSize(96 * 2**20)
    browser: str = "auto"
    proxy: str | None = Field(None, repr=False)
    ca_file: FilePath | None = None
    contact: str | None = Field(None, pattern=r"^[ -~]+$")

    # The cluster's services.
    sentinel_master: str = "mymaster"
    sentinel_password: str | None = Field(None, repr=False)
    drain_seconds: float = Field(20, ge=0, le=3600)
    log_format: Literal["auto", "json", "text"] = "auto"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    # What `serve`, or the cluster's scheduler, does by itself.
    watch: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_paths)] = ()
    shared_paths: bool = False
    traffic_days: int = Field(30, ge=1, le=100_000)
    recheck_hours: float = Field(24, ge=0, le=1e5)
    prune_days: float = Field(30, ge=0, le=1e5)
    exports: Annotated[
        tuple[ExportSetting, ...], NoDecode, BeforeValidator(_from_json), AfterValidator(_with_own_paths)
    ] = ()
    reload_command: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_from_json)] = Field((), repr=False)
    subscriptions: Annotated[dict[str, SubscriptionSetting], NoDecode, BeforeValidator(_with_locations)] = {}
    reload_seconds: float = Field(30, ge=0, le=1e5)
    reload_timeout: float = Field(60, gt=0, le=3600)
    webhooks: Urls = Field((), repr=False)
    webhook_secret: str = Field("", repr=False)
    notify: Urls = Field((), repr=False)
    notify_of: Annotated[tuple[ChangeKind, ...], NoDecode, BeforeValidator(_split)] = ()
    digest_to: Urls = Field((), repr=False)

    # What callers of the HTTP API may do.
    api_buckets: Words = ()
    max_upload_bytes: Size = ByteSize(128 * 2**20)
    public_url: str | None = Field(None, pattern=r"^https?://[\w.:\[\]-]+/?$")

    # Defaults for a job's options.
    allow_network: Words = ()
    resolve: Words = ()
    dns_server: Words = ()
    host_rate: float | None = None
    host_connections: int | None = None
    timeout: float = JobOptions.timeout
    depth: int = JobOptions.depth
    max_pages: int = JobOptions.max_pages
    s3_endpoint: str | None = None
    s3_anonymous: bool = False
    s3_requester_pays: bool = False

    max_image_bytes: Size = ByteSize(Limits.max_image_bytes)
    max_pixels: int = Field(Limits.max_pixels, gt=0)
    min_side: int = Field(Limits.min_side, gt=0)
    max_page_bytes: Size = ByteSize(Limits.max_page_bytes)
    max_sitemap_bytes: Size = ByteSize(Limits.max_sitemap_bytes)
    max_robots_bytes: Size = ByteSize(Limits.max_robots_bytes)
    max_url_bytes: Size = ByteSize(Limits.max_url_bytes)
    max_redirects: int = Field(Limits.max_redirects, ge=0)
    max_attempts: int = Field(Limits.max_attempts, gt=0)

    @property
    def limits(self) -> Limits:
        return Limits(**{field.name: int(getattr(self, field.name)) for field in fields(Limits)})

    def replacing(self, **flags: Any) -> "Settings":
        """These settings under the flags that were given."""
        return self.model_copy(update={name: value for name, value in flags.items() if value is not None})

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # The file's values come in as arguments, and the variables win over them.
        return env_settings, init_settings


def load_settings() -> Settings:
    named = os.environ.get(CONFIG_VARIABLE)
    path = Path(named) if named else platformdirs.user_config_path("pixsieve") / "pixsieve.toml"
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig")) if named or path.exists() else {}
    except OSError as error:
        raise BadValue(f"Cannot read the settings file {path}: {error.strerror}.") from error
    except ValueError as error:
        raise BadValue(f"The settings file {path} is not TOML in UTF-8: {error}.") from error
    if unknown := sorted(set(values) - set(Settings.model_fields)):
        raise BadValue(f"The settings file {path} has an unknown setting: {unknown[0]}.")
    try:
        return Settings(**values)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        variable = f"PIXSIEVE_{name.upper()}"
        where = variable if variable in os.environ else f"{name} in {path}"
        field = "".join(f", {part}" for part in first["loc"][1:] if isinstance(part, str))
        raise BadValue(f"{where}{field}: {first['msg'].removeprefix('Value error, ')}.") from None
