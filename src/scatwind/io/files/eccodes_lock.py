"""ecCodes is not thread-safe by default, so every call into it, for BUFR or GRIB, holds this lock."""

import threading

ECCODES_LOCK = threading.RLock()
