"""Settings and resource limits of the SSH server."""

from dataclasses import dataclass
from pathlib import Path

PRESENTER_USERNAME = "presenter"

MAX_PENDING_CONNECTIONS = 60  # those without a session; a whole audience may log in at once
MAX_PENDING_PER_ADDRESS = 30  # so that one address cannot block all others
LOGIN_TIMEOUT_SECONDS = 60  # allows for checking a fingerprint and typing a passphrase
MAX_AUTH_ATTEMPTS = 6  # as in OpenSSH
KEEPALIVE_SECONDS = 20  # a client that misses three keepalives is disconnected
MAX_TERMINAL_SIZE = 250, 80  # rendering time grows with the area
MAX_BUFFERED_CHARACTERS = 1 << 14  # unprocessed input; far more than any type-ahead


@dataclass(frozen=True)
class ServerConfig:
    host: str
    port: int
    authorized_keys_path: Path | None  # None disables authentication for viewers
    presenter_keys_path: Path | None  # None disables the presenter role
    max_viewers: int
    idle_timeout_seconds: float

    def is_presenter(self, username: str) -> bool:
        return username == PRESENTER_USERNAME and self.presenter_keys_path is not None
