"""How this machine reaches the web."""

from dataclasses import dataclass, field
from pathlib import Path

from store.errors import BadValue


@dataclass(frozen=True)
class Uplink:
    proxy: str | None = field(default=None, repr=False)
    ca_file: Path | None = None
    contact: str | None = None

    def check(self) -> None:
        """Fail before any item does."""
        if self.proxy and not self.proxy.lower().startswith(("http://", "https://")):
            raise BadValue("The proxy must be a URL such as http://proxy.example:3128.")
        if self.ca_file:
            import ssl

            try:
                ssl.create_default_context(cafile=self.ca_file)
            except OSError as error:
                raise BadValue(
                    f"Cannot use {self.ca_file} as a CA file in PEM format: {error.strerror}."
                ) from error
