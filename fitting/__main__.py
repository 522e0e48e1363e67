"""Refit the judge, print its cross-validated scores, and write its weights into the package."""

import argparse
import json
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
from joblib import Parallel, delayed

from fitting import reviewing, training
from fitting.examples import FOLDS, Example, examples
from fitting.manifest import SEED, fitted_on
from fitting.network import Inputs, Pairs, as_dict, fit
from fitting.scoring import print_tables, scores
from mergetree.auto.judge import Judge, Judges

_MOST_ROWS_FOR_THE_FIRST_LOOK = 2500
"""Of the hard kinds. The long ones are for the review."""
Met = list[tuple[Example, Pairs]]


def main() -> None:
    """Run the command line."""
    parser = argparse.ArgumentParser(prog="python -m fitting", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with labelled/*.npz and bench/*.csv")
    data = parser.parse_args().data
    record = fitted_on(data)
    print(f"Fitting on {record['data']}.", flush=True)
    everything = list(examples(data, np.random.default_rng(SEED)))
    scored = [each for each in everything if each.kind in ("labelled", "drawn")]
    firsts = _first_looks(everything)
    judges = list(map(Judges, firsts, _reviews(everything, firsts)))
    print_tables(Parallel(-1)(delayed(_scored)(each, judges[each.fold]) for each in scored))
    weights = {
        "fitted_on": record,
        "first": as_dict(judges[FOLDS].first, training.INPUTS),
        "review": as_dict(judges[FOLDS].review, reviewing.INPUTS),
    }
    lines = json.dumps(weights).replace("}, ", "},\n")  # A line for each measurement.
    Path(str(files("mergetree.auto")), "judge.json").write_text(lines + "\n")


def _first_looks(everything: list[Example]) -> list[Judge]:
    """The first fit only decides which pairs the others are fitted on. It sees no real set."""

    def meet(example: Example, judge: Judge) -> Pairs:
        return training.pairs_met(example, training.opened(example)[2], judge)

    def met(chosen: list[Example], judge: Judge) -> Met:
        pairs = Parallel(-1)(delayed(meet)(each, judge) for each in chosen)
        return list(zip(chosen, pairs, strict=True))

    chosen = [
        each
        for each in everything
        if each.kind in training.SHARES
        and (each.kind != "hard mixture" or len(each.data.classes) < _MOST_ROWS_FOR_THE_FIRST_LOOK)
    ]
    rough = met([each for each in chosen if each.fold is None][::4], training.first_judge())
    judge = fit(training.pooled(rough, training.SHARES), training.INPUTS._replace(networks=1))
    return _by_fold(met(chosen, judge), training.SHARES, training.INPUTS)


def _reviews(everything: list[Example], firsts: list[Judge]) -> list[Judge]:
    """Each set gets its first look from a judge that has not seen it, as a user's table does."""

    def look(path: Path, example: Example) -> Pairs:
        joblib.dump(looked := reviewing.looked_at(example, firsts[_fold(example)]), path)
        return reviewing.pairs_reviewed(looked, example.kind, reviewing.trusting_judge())

    def review(path: Path, kind: str, judge: Judge) -> Pairs:
        return reviewing.pairs_reviewed(joblib.load(path), kind, judge)

    def fitted(pairs: list[Pairs], inputs: Inputs) -> list[Judge]:
        met = list(zip(everything, pairs, strict=True))
        return _by_fold(met, reviewing.SHARES, inputs)

    with TemporaryDirectory() as folder:
        paths = {Path(folder, str(number)): each for number, each in enumerate(everything)}
        pairs = Parallel(-1)(delayed(look)(*each) for each in paths.items())
        rough = fitted(pairs, reviewing.INPUTS._replace(networks=1))
        pairs = Parallel(-1)(
            delayed(review)(path, each.kind, rough[_fold(each)]) for path, each in paths.items()
        )
    return fitted(pairs, reviewing.INPUTS)


def _fold(example: Example) -> int:
    return FOLDS if example.fold is None else example.fold


def _by_fold(met: Met, shares: dict[str, float], inputs: Inputs) -> list[Judge]:
    """Leave out each fold in turn. No set is in the last, so that judge sees all."""
    return Parallel(-1)(
        delayed(fit)(
            training.pooled([each for each in met if each[0].fold != fold], shares), inputs
        )
        for fold in range(FOLDS + 1)
    )


def _scored(example: Example, judges: Judges) -> tuple:
    return example, *scores(example, judges)


if __name__ == "__main__":
    main()
