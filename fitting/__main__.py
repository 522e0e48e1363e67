"""Refit the judge, print its cross-validated scores, and write its weights into the package."""

import argparse
from importlib.resources import files
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from fitting.examples import FOLDS, Example, examples
from fitting.scoring import print_tables, scores
from fitting.training import Pairs, as_json, first_judge, fit, opened, pairs_met, pooled
from mergetree.clusters.auto.judge import Judge


def main() -> None:
    """Run the command line."""
    parser = argparse.ArgumentParser(prog="python -m fitting", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with labelled/*.npz and bench/*.csv")
    everything = list(examples(parser.parse_args().data, np.random.default_rng(0)))
    scored = [each for each in everything if each.kind in ("labelled", "drawn")]
    if not any(each.kind == "labelled" for each in scored):
        parser.error("the folder holds no labelled sets")
    # The first fit only decides which pairs the others are fitted on. It sees no real set.
    generated = [each for each in everything if each.fold is None][::3]
    met = _met(everything, fit(pooled(_met(generated, first_judge()))))
    *judges, final = Parallel(-1)(
        delayed(fit)(pooled([each for each in met if each[0].fold != fold]))
        for fold in range(FOLDS + 1)  # No set is in the last fold.
    )
    print_tables(Parallel(-1)(delayed(_scored)(each, judges[each.fold]) for each in scored))
    Path(str(files("mergetree.clusters.auto")), "judge.json").write_text(as_json(final))


def _met(chosen: list[Example], judge: Judge) -> list[tuple[Example, Pairs]]:
    def meet(example: Example) -> Pairs:
        return pairs_met(example, opened(example)[2], judge)

    return list(zip(chosen, Parallel(-1)(map(delayed(meet), chosen)), strict=True))


def _scored(example: Example, judge: Judge) -> tuple:
    return example, *scores(example, judge)


if __name__ == "__main__":
    main()
