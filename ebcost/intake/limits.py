"""The most that one batch may hold."""

from typing import NamedTuple

from ebcost.errors import DataError


class Limit(NamedTuple):
    most: int
    unit: str

    def check(self, amount: int, file: str) -> None:
        if amount > self.most:
            raise DataError(f"{file} has more than {self.most:,} {self.unit}, the limit for one file. Split it.")


FILE_BYTES = Limit(1_000_000_000, "bytes")
UNPACKED_BYTES = Limit(2_000_000_000, "bytes once unpacked")
WORKBOOK_BYTES = Limit(250_000_000, "bytes of workbook once unpacked")
SHEET_CELLS = Limit(10_000_000, "cells on a sheet, empty ones included")
ROWS = Limit(20_000_000, "rows")
CELLS = Limit(200_000_000, "cells")
COLUMNS = Limit(16_384, "columns")
STREAMS = Limit(200_000, "streams")

NAME_LENGTH = 200
"""Characters in the name of a stream, lot or sample."""
TITLE_ROWS = 100
"""How far down the header is looked for."""
RETURN_DAYS = 30
"""A lot name that comes back after more days than this may be a new lot, so it is not pooled unasked."""
