"""A recipe in a saved model, of today's format or of format 1."""

import math
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import numpy as np

from mergetree.datasets.formats import ColumnFormat
from mergetree.datasets.recipe import Recipe
from mergetree.errors import InputError
from mergetree.placing.placer import Placer
from mergetree.prepare.usable import ROW_SHARE
from mergetree.runtime.archives import Contents, check_fields
from mergetree.space.filling import Donors
from mergetree.space.mixed import Mixed


def recipe_header(recipe: Recipe) -> dict[str, Any]:
    """Give the recipe as JSON holds it."""
    header = {each.name: getattr(recipe, each.name) for each in fields(Recipe)}
    return header | {"formats": [asdict(each) for each in recipe.formats]}


def saved_recipe(contents: Contents, placer: Placer) -> tuple[Recipe, Any]:
    """Check what was saved, and put it together. The fitted rows' numbers come second."""
    header, arrays = contents
    if header["version"] == 1:
        first = _FirstRecipe(**header["recipe"])
        check_fields(first)
        known = arrays.get("known", placer.known if first.least else None)
        return _migrated(first, known, placer), known
    formats = tuple(ColumnFormat(**_with_tuples(each)) for each in header["recipe"]["formats"])
    known = placer.known if header["shares_rows"] else arrays.get("known")
    recipe = replace(Recipe(**_with_tuples(header["recipe"])), formats=formats)
    for each in formats:
        check_fields(each)
    check_fields(recipe)
    if known is not None and known.shape != (len(placer.labels), recipe.n_numbers):
        raise InputError("its parts do not fit together")
    return recipe, known


def _with_tuples(entries: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in entries.items()}


def plain_recipe(roles: dict[str, str], width: int, known: Any, placer: Placer) -> Recipe:
    """Read columns of these roles as they are. Without roles, they are those of an array."""
    formats = [ColumnFormat(name, role) for name, role in roles.items()]
    formats.sort(key=lambda each: (each.role != "number", each.role != "vector"))
    count = sum(each.role == "number" for each in formats)
    if known is not None and count:
        lows, highs = (
            each.reduce(known[:, :count].astype(float)).tolist() for each in (np.fmin, np.fmax)
        )
        ranges = zip(formats, lows, highs, strict=False)
        formats[:count] = [replace(each, least=low, most=high) for each, low, high in ranges]
    n_numbers = width - sum(each.role in ("category", "flag", "ordered") for each in formats)
    if isinstance(placer.known, Mixed):
        columns = placer.known.origin.column_names
    elif not formats:
        columns = tuple(map(str, range(width)))
    else:
        columns = _column_names(formats, n_numbers - count)
    return Recipe(
        str(placer.metric),
        columns,
        tuple(formats),
        width=n_numbers,
        fewest_values=math.ceil(ROW_SHARE * width),
        fills_by_position=placer.fills_by_position,
    )


def _column_names(formats: list[ColumnFormat], in_vectors: int) -> tuple[str, ...]:
    """Only the vectors' total length is known, so they count as one."""
    names = [each.name for each in formats if each.role != "vector"]
    vectors = [each.name for each in formats if each.role == "vector"]
    return (*names, *(f"{name}_{k}" for name in vectors[:1] for k in range(in_vectors)))


@dataclass(frozen=True)
class _FirstRecipe:
    """The entries of format 1."""

    roles: dict[str, str]
    width: int
    left_out: dict[str, str] = field(default_factory=dict)
    orders: dict[str, list[str]] = field(default_factory=dict)
    fills: bool = True
    logged: list[bool] = field(default_factory=list)
    transform: str | None = None
    least: list[float] = field(default_factory=list)
    codes: dict[str, list[float]] = field(default_factory=dict)
    unused: list[int] = field(default_factory=list)


def _migrated(first: _FirstRecipe, known: Any, placer: Placer) -> Recipe:
    recipe = plain_recipe(first.roles, first.width, known, placer)
    least = dict(zip(recipe.columns, first.least, strict=False))
    formats = tuple(
        replace(
            each,
            levels=tuple(first.orders.get(each.name, ())),
            codes=tuple(first.codes.get(each.name, ())),
            least=least.get(each.name, each.least),
        )
        for each in recipe.formats
    )
    if first.unused:
        width = first.width + len(first.unused)
        columns = tuple(str(place) for place in range(width) if place not in first.unused)
        recipe = replace(recipe, columns=columns, width=width)
    if any(first.logged):
        floors = Donors(known, by_position=True).fill(known).min(axis=0) * first.logged
        recipe = replace(recipe, log_floors=tuple(floors.tolist()))
    fewest = recipe.fewest_values if first.fills else first.width
    return replace(
        recipe,
        formats=formats,
        left_out=first.left_out,
        transform=first.transform,
        fewest_values=fewest,
    )
