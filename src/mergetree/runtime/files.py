"""Write a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a stream whose content takes the place of ``path`` only if the block succeeds."""
    if Path(path).exists() and not Path(path).is_file():
        # A pipe or a device is written to, never replaced.
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
        draft.replace(target)
    except OSError as error:
        error.filename = os.fspath(path)  # The draft's name would mean nothing to the user.
        raise
    finally:
        draft.unlink(missing_ok=True)


def is_same_file(a: Path, b: Path) -> bool:
    """Say whether two paths name one file, which need not exist yet."""
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()
