"""What ``compare`` found, as lines and for a program."""

from pathlib import Path
from typing import Any

from mergetree.analysis.compare import Cause, Comparison, Comparisons, Side
from mergetree.report.reading import describe, reading_facts
from mergetree.report.words import Spelling, aligned, finite, p_value, rounded_down
from mergetree.runtime.wording import counted, listed
from mergetree.tables.writing import write_columns

_MOST_DETAILED, _MOST_TABLED = 3, 12
_NEEDS = "That needs the same columns, and five or more rows a side."
_MAY_EXIST = "One may still exist, if it is small or the rows are few."


def compare_lines(found: Comparisons, spell: Spelling) -> list[str]:
    """Say it for a person."""
    lines, sides = reading_lines(found, spell), found.sides
    if len(sides) > 2:
        lines += ["", *_verdict_on_all(found)]
    if len(sides) <= _MOST_DETAILED:
        for pair in found.pairs:
            lines += ["", f"{pair.a.title} against {pair.b.title}", *pair_lines(pair)]
        return lines
    if len(sides) <= _MOST_TABLED:
        numbers = [str(number) for number in range(1, len(sides) + 1)]
        rows = [
            [number, side.title, *(f"{value:.4g}" for value in row)]
            for number, side, row in zip(numbers, sides, found.matrix, strict=True)
        ]
        table = aligned([["", "", *numbers], *rows], "><" + ">" * len(sides))
        lines += ["", "Mergegram distances:", *table]
    pair = found.most_different
    return [
        *lines,
        "",
        f"Furthest apart: {pair.a.title} against {pair.b.title}",
        *pair_lines(pair),
    ]


def compare_facts(found: Comparisons, spell: Spelling) -> dict[str, Any]:
    """Say it for a program. With two inputs, their pair's facts stand at the top too."""
    tested = set(map(id, found.tested))
    pairs = [
        _pair_facts(pair) | (_test_facts(pair) if id(pair) in tested else {})
        for pair in found.pairs
    ]
    facts = {
        "files": [side.title for side in found.sides],
        "inputs": [reading_facts(side.dataset, side.tree.origin, spell) for side in found.sides],
        "pairs": pairs,
    }
    return facts | (pairs[0] if len(pairs) == 1 else {"verdict": " ".join(compare_verdict(found))})


def write_matrix(path: Path, found: Comparisons) -> list[str]:
    """Write the mergegram distances, and return the lines that say so."""
    titles = [side.title for side in found.sides]
    write_columns(path, {"": titles} | dict(zip(titles, found.matrix.tolist(), strict=True)))
    return ["", f"Wrote {path}: the matrix of mergegram distances, which cluster reads."]


def compare_verdict(found: Comparisons) -> list[str]:
    """Say what was found, with a first line that covers all inputs."""
    return pair_lines(found.pairs[0]) if len(found.sides) == 2 else _verdict_on_all(found)


def short_verdict(pair: Comparison) -> str:
    """Give a pair's test in a few words."""
    if (found := pair.difference) is None:
        return "not tested"
    columns = changed_columns([pair])
    outcome = "differ" if found.differ else "no difference found"
    return f"{outcome} ({p_value(found.p)})" + (f", in {listed(columns, 4)}" if columns else "")


def changed_columns(pairs: list[Comparison]) -> list[str]:
    """Name the columns whose centre or spread differs in every one of these pairs."""
    found = [
        [change.column for change in (*pair.difference.centres, *pair.difference.spreads)]
        for pair in pairs
        if pair.difference
    ]
    return (
        [name for name in dict.fromkeys(found[0]) if all(name in each for each in found)]
        if found
        else []
    )


def _verdict_on_all(found: Comparisons) -> list[str]:
    tests = [(pair, pair.difference) for pair in found.tested if pair.difference]
    among = f"Among the {len(found.sides):,} data sets"
    if not tests:
        return [f"{among}, no pair could be tested against chance.", _NEEDS]
    pairs = counted(len(tests), "pair") + ("" if len(tests) == len(found.pairs) else " tested")
    differing = sorted((each for each in tests if each[1].differ), key=lambda each: each[1].p)
    if differing:
        named = [f"{pair.a.title} against {pair.b.title}" for pair, _ in differing]
        verb = "differs" if len(differing) == 1 else "differ"
        lines = [
            f"{among}, {len(differing):,} of the {pairs} {verb}: {listed(named, 6)}.",
            "Each pair has its own test, which like data sets fail up to one time in twenty.",
        ]
        if odd := found.odd_one:
            columns = changed_columns(odd[1])
            where = f", in {listed(columns, 4)}" if columns else ""
            lines.insert(0, f"{odd[0].title} differs from the others{where}.")
    else:
        lines = [f"{among}, no difference was found in the {pairs}.", _MAY_EXIST]
    if len(found.tested) < len(found.pairs):
        lines.append("Of so many, each was tested against the first, as were the furthest two.")
    if len(tests) < len(found.tested):
        lines.append(
            f"{counted(len(found.tested) - len(tests), 'pair')} could not be tested. {_NEEDS}"
        )
    return lines


def reading_lines(found: Comparisons, spell: Spelling) -> list[str]:
    """Say what was read, and each common choice once."""
    lines = [
        line for side in found.sides for line in describe(side.dataset, side.tree.origin, spell)
    ]
    lines = list(dict.fromkeys(lines))
    if found.sides[0].tree.origin.scaling:
        lines.append("All files have the same scaling, from all their rows together.")
    return lines


def pair_lines(pair: Comparison) -> list[str]:
    """Say how two inputs differ."""
    return [*pair_verdict(pair), *distance_lines(pair)]


def distance_lines(pair: Comparison) -> list[str]:
    """Say how far apart their trees are, and why."""
    a = pair.a
    lines = [
        f"Mergegram distance {pair.matching.value:.6g}, persistence distance "
        f"{pair.persistence:.6g}, in {a.tree.mergegram().units} units.",
    ]
    if cause := _cause(pair):
        lines.append(f"The cause: {cause}.")
    if pair.difference and pair.difference.centres:
        lines.append("A mergegram cannot see a shift or a turn, so this distance leaves those out.")
    if stray := pair.stray:
        lines.append(
            f"Most of it comes from {listed([_row(stray.side, row) for row in stray.rows])} in "
            f"{stray.side.title}, far from all other rows and perhaps mistyped. Without that, the "
            f"mergegram distance is {stray.distance:.6g}."
        )
    if mismatch := pair.mismatch:
        clouds = "scaled clouds" if a.tree.origin.scaling else "clouds"
        if a.dataset.recipe.log_floors:
            clouds += " of logarithms"
        lines.append(
            f"No rigid motion brings the two {clouds} closer than {rounded_down(mismatch, 4)} "
            "(Hausdorff distance). A small value would not show that they are close."
        )
    if pair.distortion:
        value, rows = pair.distortion
        lines.append(
            f"If rows of the same {'name' if a.is_named else 'position'} are the same items, the "
            f"merge distortion is {value:.6g}: the height at which "
            f"{' and '.join(_row(a, row) for row in rows)} merge differs by that."
        )
    return lines


def pair_verdict(pair: Comparison) -> list[str]:
    """Say whether two inputs differ beyond chance, and in which columns."""
    if (found := pair.difference) is None:
        return ["Not tested against chance.", _NEEDS]
    p = p_value(found.p)
    if found.rows < pair.a.tree.n_points + pair.b.tree.n_points:
        p += f", from {found.rows:,} of the rows"
    null = "two random parts of their pooled rows"
    if not found.differ:
        return [
            f"No difference was found beyond what {null} show ({p}).",
            _MAY_EXIST,
        ]
    lines = [f"The data sets differ more than {null} do ({p})."]
    logs = ", in logarithms" if pair.a.dataset.recipe.log_floors else ""
    for what, changes in (("centre", found.centres), ("spread", found.spreads)):
        if changes:
            named = [
                f"{name} ({first:.4g} against {second:.4g})" for name, first, second in changes
            ]
            lines.append(f"Columns that differ in their {what}{logs}: {listed(named)}.")
    if len(lines) == 1:
        lines.append("The rows of the two lie in different places.")
    return lines


def _test_facts(pair: Comparison) -> dict[str, Any]:
    found, stray = pair.difference, pair.stray
    return {
        "verdict": " ".join(pair_verdict(pair)),
        "differ": found and found.differ,
        "p": found and found.p,
        "centres": found and [change._asdict() for change in found.centres],
        "spreads": found and [change._asdict() for change in found.spreads],
        "stray": stray
        and {
            "file": stray.side.title,
            "rows": stray.side.dataset.used[stray.rows].tolist(),
            "distance_without": finite(stray.distance),
        },
    }


def _pair_facts(pair: Comparison) -> dict[str, Any]:
    return {
        "files": [pair.a.title, pair.b.title],
        "mergegram_distance": finite(pair.matching.value),
        "persistence_distance": finite(pair.persistence),
        "cause": _cause(pair),
        "hausdorff_at_least": pair.mismatch,
        "merge_distortion": pair.distortion and finite(pair.distortion[0]),
    }


def _cause(pair: Comparison) -> str | None:
    if not (found := list(map(_cluster_in_words, pair.causes))):
        return None
    return " is matched with ".join(found) + (" has no match" if len(found) == 1 else "")


def _cluster_in_words(cause: Cause) -> str:
    size, first = len(cause.members), _row(cause.side, cause.members.min())
    members = first if size == 1 else f"the cluster of {size:,} rows with {first}"
    return f"{members} in {cause.side.title} (born {cause.birth:.4g}, dies {cause.death:.4g})"


def _row(side: Side, row: int) -> str:
    if side.is_named:
        return repr(side.row_names[row])
    return side.dataset.place(side.dataset.used[row])
