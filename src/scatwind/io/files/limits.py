"""The largest inputs that are read. Each is far above any real file."""

from scatwind.errors import InputError

MEGABYTE = 10**6
#: A file on disk, and its content once unpacked. A 12.5 km orbit in EPS native has 26 MB.
MAX_BYTES = 500 * MEGABYTE
#: Cells of one swath, joined or not. A 12.5 km orbit has 270,000, and a day of them 3.8 million.
MAX_CELLS = 5_000_000
#: The decoded arrays of a NetCDF file that is read whole. A Level 2 orbit at 12.5 km has about 100 MB.
MAX_DECODED_BYTES = 2000 * MEGABYTE
#: One dimension of a NetCDF file.
MAX_DIMENSION = 20_000_000
#: Fields of one variable in a forecast or ice file: 11 years of hourly ones.
MAX_TIME_STEPS = 100_000
#: Messages or records of one binary file. A 12.5 km orbit has 3,300 records.
MAX_RECORDS = 100_000
#: Rows, and values, of a CSV table. No spreadsheet holds more rows.
MAX_TABLE_ROWS = 1_048_576
MAX_TABLE_VALUES = 20_000_000


def require_within(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"too large: over the limit of {limit:,} {what}; split it into smaller files")
