"""Write a file whole or not at all, and never over an input."""

import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from mergetree.errors import InputError

STANDARD_INPUT = Path("-")
_MOST_LINKS = 40  # As in Linux.


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a stream whose content takes the place of ``path`` only if the block succeeds.

    A pipe, a device or a stream such as ``/dev/stdout`` is written to instead.
    """
    descriptor, target = _descriptor(Path(path)), _real(Path(path))
    is_stream = descriptor is not None or (Path(path).exists() and not Path(path).is_file())
    folder = Path(tempfile.gettempdir()) if is_stream else target.parent
    draft = folder / f".{secrets.token_hex(8)}.part"
    try:
        draft.touch(0o600 if is_stream else 0o666, exist_ok=False)
        with draft.open("wb") as stream:
            if target.exists() and not is_stream:
                shutil.copymode(target, draft)
            yield stream
        if is_stream:
            _send(draft, path if descriptor is None else os.dup(descriptor))
        else:
            draft.replace(target)
    except OSError as error:
        error.filename = os.fspath(path)  # The draft's name would mean nothing to the user.
        raise
    finally:
        draft.unlink(missing_ok=True)


def _real(path: Path) -> Path:
    """Follow all links. Unlike ``Path.resolve``, this takes a loop of them."""
    return Path(os.path.realpath(path))


def _descriptor(path: Path) -> int | None:
    """Find the open stream that a path stands for. Opened anew, its file would be overwritten."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and _real(path.parent) == _real(Path("/dev/fd")):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _send(draft: Path, target: int | str | os.PathLike[str]) -> None:
    if sys.stdout:
        sys.stdout.flush()
    with draft.open("rb") as content, open(target, "wb") as stream:  # noqa: PTH123
        shutil.copyfileobj(content, stream)


def is_same_file(a: Path, b: Path) -> bool:
    """Say whether two paths name one file, which need not exist yet."""
    return a.samefile(b) if a.exists() and b.exists() else _real(a) == _real(b)


def input_files(*given: object) -> tuple[Path, ...]:
    """Pick the paths among the inputs, in a form that outlasts a change of the working folder."""
    paths = [Path(each) for each in given if isinstance(each, str | os.PathLike)]
    return tuple(path if path == STANDARD_INPUT else path.absolute() for path in paths)


def protect_inputs(output: str | os.PathLike[str], inputs: Iterable[Path]) -> None:
    """Refuse an output that would change one of the inputs."""
    if any(_would_change(Path(output), source) for source in inputs):
        raise InputError(f"The output {output} is the input file. Choose another name.")


def _would_change(output: Path, source: Path) -> bool:
    if source == STANDARD_INPUT:
        with suppress(OSError):  # It may have no file behind it.
            if output.is_file():
                return os.path.samestat(output.stat(), os.fstat(sys.stdin.fileno()))
        return False
    if source.is_dir():
        return output.suffix.lower() == ".parquet" and source.resolve() in output.resolve().parents
    return is_same_file(output, source)
