"""The Archive sheet of TAGS, the Twitter Archiving Google Sheet."""

import polars as pl

from replay.formats.adapter import Format, extract_status_id, get_first_value

TAGS = Format(
    "TAGS",
    signature_columns=("id_str", "from_user", "status_url"),
    fields={
        "id": get_first_value(extract_status_id("status_url"), "id_str"),  # id_str may be rounded
        "links": pl.col("entities_str")
        .str.replace_all(r"\/", "/", literal=True)
        .str.extract_all(r'"expanded_url": ?"[^"]*')
        .list.join(" "),
    },
)
