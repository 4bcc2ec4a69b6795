"""An entry admits a key or a certificate only if sshd would."""

import base64
import os
import pwd

import asyncssh
import pytest

from replay.core.errors import InputError
from trendtop.ssh.authorized_keys import read_authorized_keys

ACCOUNT = pwd.getpwuid(os.geteuid()).pw_name
KEY, OTHER_KEY = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "keys").touch(0o600)
    return path


def is_admitted(path, options, principals=None):
    entry = f"{options} {KEY.export_public_key().decode().strip()} a comment"
    path.write_text(f"{entry}\n{OTHER_KEY.export_public_key().decode()}")
    keys, public_key = read_authorized_keys(path).keys, KEY.convert_to_public()
    is_authority = principals is not None
    return keys.validate(public_key, "127.0.0.1", "127.0.0.1", principals, is_authority) is not None


@pytest.mark.parametrize(
    "options",
    [
        "",
        "No-X11-Forwarding,restrict,pty",
        'from="127.0.0.0/8,!192.0.2.1",expiry-time="29990101Z"',
        r'environment="A=say \"ssh-rsa x\", twice",tunnel="0"',
        'permitopen="[::1]:80",permitlisten="8080"',
    ],
)
def test_valid_options_admit_key(path, options):
    assert is_admitted(path, options)


@pytest.mark.parametrize(
    "options",
    [
        'form="127.0.0.1"',
        "no-restrict",
        'subject="CN=a"',
        'pty="yes"',
        "from",
        "from=127.0.0.1",
        'from="127.0.0.1',
        'from="127.0.0.1/8"',
        'from="192.0.2.1"',
        'from="*",from="*"',
        'command="a",command="a"',
        'environment="A B=c"',
        'expiry-time="20200101"',
        'expiry-time="soon"',
        'permitopen="host:70000"',
        'tunnel="x"',
        'principals="ann"',
        "cert-authority",
        "# comment\x0c",
    ],
)
def test_invalid_or_unmet_option_rejects_key(path, options):
    assert not is_admitted(path, options)


@pytest.mark.parametrize(
    ("options", "principal", "expected"),
    [
        ("cert-authority", ACCOUNT, True),
        ("cert-authority", "another-account", False),
        ('cert-authority,principals="ann,bob"', "bob", True),
        ('cert-authority,principals="ann,bob"', ACCOUNT, False),
        ('cert-authority,principals="ann,,bob"', "bob", False),
        ('cert-authority,principals="*"', "bob", False),
        ('cert-authority,principals=""', ACCOUNT, False),
        ("", ACCOUNT, False),
    ],
)
def test_certificate_needs_account_or_listed_principal(path, options, principal, expected):
    assert is_admitted(path, options, [principal]) == expected


def test_short_rsa_key_is_skipped(path):
    lines = []
    for bit_count in 768, 2048:
        modulus = b"\0" + b"\xff" * (bit_count // 8)
        blob = b"".join(len(x).to_bytes(4) + x for x in (b"ssh-rsa", b"\1\0\1", modulus))
        lines.append(f"ssh-rsa {base64.b64encode(blob).decode()}")
    path.write_text("\n".join(lines))
    keys = read_authorized_keys(path)
    assert (keys.key_count, keys.invalid_line_count) == (1, 1)


@pytest.mark.parametrize("is_directory", [False, True])
def test_path_that_others_can_write_is_rejected(path, is_directory):
    assert is_admitted(path, "")
    (path.parent if is_directory else path).chmod(0o777)
    with pytest.raises(InputError, match="chmod go-w"):
        read_authorized_keys(path)
