"""The bytes of a file or of standard input, within the limit on size."""

import gzip
import sys
import zlib
from contextlib import nullcontext
from io import BytesIO
from pathlib import Path
from typing import IO

from mergetree.errors import InputError
from mergetree.runtime.files import STANDARD_INPUT

MAX_BYTES, MAX_CELLS = 2**31, 2 * 10**8
_PIECE = 2**24
_MOST_PACKING = 500
"""No real table of some size packs better than this. An archive made to unpack without end does."""


def read_bytes(path: Path) -> bytes:
    """Read all of it, and unpack gzip."""
    with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as file:
        if path.is_file() and path.stat().st_size > MAX_BYTES:
            raise too_large(path)
        content = _read_up_to(file, MAX_BYTES, path)
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        return _read_up_to(gzip.GzipFile(fileobj=BytesIO(content)), unpacked_limit(content), path)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is a damaged gzip file: {error}") from error


def first_bytes(path: Path, count: int) -> bytes:
    """Look at the start of a file. A pipe can be read only once, so it gives nothing."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(count)


def unpacked_limit(packed: bytes) -> int:
    """Give the most bytes that an archive may unpack to."""
    return min(MAX_BYTES, max(2**28, _MOST_PACKING * len(packed)))


def too_large(path: Path) -> InputError:
    """Word the refusal."""
    return InputError(
        f"{path} is too large: the limit for a table is {MAX_BYTES >> 30} GiB and {MAX_CELLS:,} "
        f"cells, and for an archive {_MOST_PACKING} times its size. Save the numbers as .npy."
    )


def _read_up_to(stream: IO[bytes] | gzip.GzipFile, limit: int, path: Path) -> bytes:
    content = BytesIO()
    while piece := stream.read(_PIECE):
        if content.tell() + content.write(piece) > limit:
            raise too_large(path)
    return content.getvalue()
