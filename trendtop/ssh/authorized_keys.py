"""Reads an authorized_keys file by the rules of sshd(8), where asyncssh is more permissive.

asyncssh enforces the options of the entries that remain: `from`, `expiry-time` and the others.
"""

import json
import os
import pwd
import re
import stat
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import asyncssh

from replay.core.errors import InputError

MIN_RSA_BITS = 1024  # sshd's default RequiredRSASize

_KEY_TYPE = r"(?:sk-|webauthn-sk-)?(?:ssh-(?:rsa|ed25519|mldsa44-ed25519)|ecdsa-sha2-nistp\d+)"
_OPTION = re.compile(r'([\w-]+)(?:="((?:\\"|[^"])*+)")?', re.ASCII)
_ENTRY = re.compile(
    rf"(?:(?P<options>{_OPTION.pattern}(?:,{_OPTION.pattern})*)[ \t]+)??"
    rf"(?P<key>{_KEY_TYPE}(?:@openssh\.com)?[ \t]+\S+)(?:[ \t].*)?",
    re.ASCII,
)
_FLAG = re.compile(
    r"restrict|cert-authority"
    r"|(no-)?((agent|port|x11)-forwarding|pty|user-rc|(touch|verify)-required)"
)
_PORT = r"(\*|[1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5])"
_HOST = r"(\[[^\]]*\]|[^:/\[]*)"
_VALUE_PATTERNS = {
    "command": ".*",
    "environment": r"\w+=.*",
    "expiry-time": r"\d+(Z|UTC)?",
    "from": "[^,]+(,[^,]+)*",
    "permitlisten": f"({_HOST}:)?{_PORT}",
    "permitopen": f"{_HOST}:{_PORT}",
    "principals": ".+",
    "tunnel": r"any|\d{1,9}",
}
_SINGLE_USE_OPTIONS = "command", "from", "principals"


@dataclass(frozen=True)
class AuthorizedKeys:
    keys: asyncssh.SSHAuthorizedKeys
    key_count: int
    invalid_line_count: int


def read_authorized_keys(path: Path) -> AuthorizedKeys:
    """Parse an OpenSSH authorized_keys or .pub file, skipping and counting invalid lines."""
    try:
        _validate_permissions(path)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    lines = map(str.strip, data.decode(json.detect_encoding(data), "replace").split("\n"))
    entries = [line for line in lines if line and not line.startswith("#")]
    valid_entries = list(filter(None, map(_normalize_entry, entries)))
    if not valid_entries:
        raise InputError(f"{path} contains no public key with valid options.")
    keys = asyncssh.import_authorized_keys("\n".join(valid_entries))
    return AuthorizedKeys(keys, len(valid_entries), len(entries) - len(valid_entries))


def _validate_permissions(path: Path) -> None:
    """sshd's StrictModes, except that a sticky directory such as /tmp may be a parent."""
    resolved, home = path.resolve(), Path.home().resolve()
    if not stat.S_ISREG(resolved.stat().st_mode):
        raise InputError(f"{path} is not a regular file.")
    for part in resolved, *resolved.parents:
        status = part.stat()
        is_sticky = part != resolved and status.st_mode & stat.S_ISVTX
        if status.st_uid not in (0, os.geteuid()):
            raise InputError(f"Another user owns {part}, and could add keys.")
        if status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) and not is_sticky:
            raise InputError(f"Other users can write to {part}: run chmod go-w on it.")
        if part == home:
            break


def _normalize_entry(line: str) -> str | None:
    """Return an entry that asyncssh reads as sshd reads `line`, or None if sshd rejects it."""
    if not (entry := _ENTRY.fullmatch(line)):
        return None
    options = [(match[1].lower(), match[2]) for match in _OPTION.finditer(entry["options"] or "")]
    counts = Counter(name for name, _ in options)
    if (
        not all(_is_valid_option(*option) for option in options)
        or any(counts[name] > 1 for name in _SINGLE_USE_OPTIONS)
        or (counts["principals"] and not counts["cert-authority"])
    ):
        return None
    if counts["cert-authority"]:
        # Without `principals`, asyncssh would compare the login name, which the client chooses.
        names = (dict(options).get("principals") or _get_account_name()).split(",")
        # asyncssh would read the others as patterns; sshd compares them literally.
        literals = [name for name in takewhile(bool, names) if not re.search(r"^!|[*?]", name)]
        if not literals:
            return None
        options = [option for option in options if option[0] != "principals"]
        options.append(("principals", ",".join(literals)))
    fields = (name if value is None else f'{name}="{value}"' for name, value in options)
    normalized = f"{','.join(fields)} {entry['key']}".lstrip()
    try:
        asyncssh.import_authorized_keys(normalized)
        key = asyncssh.import_public_key(entry["key"])
    except ValueError:
        return None
    if key.algorithm == b"ssh-rsa" and getattr(key.pyca_key, "key_size", 0) < MIN_RSA_BITS:
        return None
    return normalized if len(normalized.splitlines()) == 1 else None


def _is_valid_option(name: str, value: str | None) -> bool:
    if value is None:
        return bool(_FLAG.fullmatch(name))
    pattern = _VALUE_PATTERNS.get(name)
    return bool(pattern and re.fullmatch(pattern, value, re.ASCII | re.IGNORECASE))


def _get_account_name() -> str:
    """Return the server's user name, or "" if its user id has none."""
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return ""
