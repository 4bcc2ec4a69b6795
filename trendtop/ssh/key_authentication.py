"""Public key authentication: which client keys may log in, and the server's host key."""

import logging
import os
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import asyncssh
import platformdirs

from replay.core.errors import InputError
from trendtop.ssh.authorized_keys import read_authorized_keys
from trendtop.ssh.config import ServerConfig

logger = logging.getLogger("trendtop")


def configure_key_check(
    connection: asyncssh.SSHServerConnection, username: str, config: ServerConfig
) -> bool:
    """Set the keys that asyncssh accepts for `username`, and return whether one is required.

    The key file is read at every login, so edits need no restart. If it is unreadable, all keys
    are rejected.
    """
    is_presenter = config.is_presenter(username)
    path = config.presenter_keys_path if is_presenter else config.authorized_keys_path
    if path is None:
        return False
    try:
        connection.set_authorized_keys(read_authorized_keys(path).keys)
    except InputError as error:
        logger.warning("Rejecting all keys: %s", error)
        connection.set_authorized_keys(None)
    return True


def load_host_key() -> asyncssh.SSHKey:
    """Read the host key, generating it on first use so that clients can pin it."""
    path = platformdirs.user_data_path("trendtop") / "host_key"
    hint = "Delete it to generate a new host key."
    try:
        if not path.exists():
            _generate_host_key(path)
        if path.stat().st_mode & 0o077:
            raise InputError(f"{path} is accessible to other users. {hint}")
        return asyncssh.read_private_key(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Set XDG_DATA_HOME to a directory.") from None
    except asyncssh.KeyImportError:
        raise InputError(f"{path} is not a valid private key. {hint}") from None


def _generate_host_key(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent) as temporary_file:  # created with mode 0600
        temporary_file.write(asyncssh.generate_private_key("ssh-ed25519").export_private_key())
        temporary_file.flush()
        with suppress(FileExistsError):  # created concurrently by another server
            os.link(temporary_file.name, path)
