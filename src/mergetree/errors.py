"""The one error that bad input raises."""


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the way out.

    Where the message says ``row 7``, ``row`` is 7, so that a caller who dropped some rows
    beforehand can name the row as its own user knows it.

    Examples
    --------
    >>> import mergetree as mt
    >>> try:
    ...     mt.spanning_tree([0, float('nan')])
    ... except mt.InputError as error:
    ...     print(error.row)
    1
    """

    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row = row

    def renumbered(self, row: int, place: str | None = None) -> "InputError":
        """Make the same error for a row that the user knows by another number or name."""
        return InputError(str(self).replace(f"row {self.row}", place or f"row {row}", 1), row)


def needs_rows(purpose: str) -> InputError:
    """Word the refusal of a saved tree."""
    return InputError(
        f"{purpose} needs the rows, which a tree does not hold. Give the original file, on a "
        "machine that it fits."
    )
