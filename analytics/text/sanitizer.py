"""Makes untrusted text (posts, account names, file names) safe to print in a terminal."""

import re

# CSI sequences are removed whole, so that no "[31m" remains.
CONTROL_SEQUENCE = r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"
_CONTROLS = r"\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f"  # C0 and C1, except whitespace
_BIDI_CONTROLS = r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
_SURROGATES = r"\ud800-\udfff"  # undecodable bytes in a file name, which cannot be printed
_UNSAFE = re.compile(f"{CONTROL_SEQUENCE}|[{_CONTROLS}{_BIDI_CONTROLS}{_SURROGATES}]")


def sanitize_text(text: str) -> str:
    """Remove control and bidirectional characters, and collapse whitespace into single spaces."""
    return " ".join(_UNSAFE.sub("", text).split())
