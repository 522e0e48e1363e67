"""Frames of any library, through narwhals."""

from typing import Any


def is_frame(data: Any) -> bool:
    """Recognise a dict of columns, or a frame, without the cost of importing narwhals."""
    return type(data) is dict or hasattr(type(data), "columns")


def collected(data: Any) -> Any:
    """Run a lazy frame or a query. Anything else comes back as it is."""
    if type(data) is dict or not is_frame(data):
        return data
    if hasattr(type(data), "compute"):  # Dask's.
        return data.compute()
    if has_items(data) or is_arrow(data):
        return data
    import narwhals  # Slow to import.

    frame = narwhals.from_native(data, pass_through=True)
    return frame.collect().to_native() if isinstance(frame, narwhals.LazyFrame) else data


def named_columns(data: Any) -> list[tuple[object, Any]]:
    """Take a frame apart, so that each column keeps its own type."""
    if not is_frame(data):
        return []
    # narwhals refuses names that repeat, which pandas and Arrow allow.
    if has_items(data := collected(data)):
        return list(data.items())
    import narwhals  # Slow to import.

    if is_arrow(data):
        columns = (narwhals.from_native(data.select([k]))[:, 0] for k in range(data.num_columns))
        return [(column.name, column) for column in columns]
    frame = narwhals.from_native(data, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame):
        return []
    return [(column.name, column) for column in frame.iter_columns()]


def has_items(data: Any) -> bool:
    """Recognise a dict or a pandas frame. DuckDB answers to the name of any column."""
    return hasattr(type(data), "items")


def is_arrow(data: Any) -> bool:
    """Recognise an Arrow table, without importing Arrow."""
    return type(data).__name__ == "Table" and type(data).__module__.startswith("pyarrow")
