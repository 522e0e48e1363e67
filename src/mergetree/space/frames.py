"""Frames of any library, through narwhals."""

from typing import Any


def is_frame(data: Any) -> bool:
    """Recognise a dict of columns, or a frame, without the cost of importing narwhals."""
    return type(data) is dict or hasattr(type(data), "columns")


def collected(data: Any) -> Any:
    """Run a lazy frame or a query. Anything else comes back as it is."""
    if type(data) is dict or not is_frame(data) or hasattr(data, "items"):
        return data
    import narwhals  # Slow to import.

    frame = narwhals.from_native(data, pass_through=True)
    return frame.collect().to_native() if isinstance(frame, narwhals.LazyFrame) else data


def named_columns(data: Any) -> list[tuple[object, Any]]:
    """Take a frame apart, so that each column keeps its own type."""
    if not is_frame(data):
        return []
    if hasattr(data, "items"):  # narwhals refuses names that repeat, which pandas allows.
        return list(data.items())
    import narwhals  # Slow to import.

    frame = narwhals.from_native(collected(data), pass_through=True)
    if not isinstance(frame, narwhals.DataFrame):
        return []
    return [(column.name, column) for column in frame.iter_columns()]
