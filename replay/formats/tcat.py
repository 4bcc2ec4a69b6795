"""The full export of DMI-TCAT, which early versions of gazouilloire also write."""

from replay.formats.adapter import Format, get_first_value

TCAT = Format(
    "DMI-TCAT",
    signature_columns=("from_user_name", "time", "created_at"),
    fields={"time": get_first_value("time", "created_at")},  # created_at is in the server's zone
)
