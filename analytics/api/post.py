"""A post as results quote it."""

from datetime import datetime

import polars as pl
from msgspec import Struct

from analytics.core.schema import POST_SCHEMA


class Post(Struct, frozen=True):
    id: str
    time: datetime
    author: str | None
    text: str


POST_DTYPE = pl.Struct({name: POST_SCHEMA[name] for name in Post.__struct_fields__})
