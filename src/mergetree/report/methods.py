"""The methods paragraph of each report."""

from importlib.metadata import version
from pathlib import Path

from mergetree.analysis.cluster import Findings
from mergetree.datasets.dataset import Source
from mergetree.datasets.roles import Role
from mergetree.prepare.transforms import TRANSFORMS
from mergetree.runtime.wording import counted, listed
from mergetree.space.origin import Origin

_SCALINGS = {
    "zscore": "standardised to zero mean and unit variance",
    "range": "scaled to the range 0 to 1",
    "robust": "centred on their medians and divided by their interquartile ranges",
}
_REFERENCES = {
    "Blondel et al., 2008": (
        "Blondel, Guillaume, Lambiotte and Lefebvre (2008), J. Stat. Mech., P10008."
    ),
    "Butina, 1999": "Butina (1999), J. Chem. Inf. Comput. Sci. 39, 747-750.",
    "Campello et al., 2013": "Campello, Moulavi and Sander (2013), PAKDD, 160-172.",
    "Ester et al., 1996": "Ester, Kriegel, Sander and Xu (1996), KDD, 226-231.",
    "Gower, 1971": "Gower (1971), Biometrics 27, 857-871.",
    "Hennig, 2007": "Hennig (2007), Comput. Stat. Data Anal. 52, 258-271.",
    "Lloyd, 1982": "Lloyd (1982), IEEE Trans. Inf. Theory 28, 129-137.",
    "Pedregosa et al., 2011": "Pedregosa et al. (2011), J. Mach. Learn. Res. 12, 2825-2830.",
    "Reimers and Gurevych, 2019": "Reimers and Gurevych (2019), EMNLP-IJCNLP, 3982-3992.",
    "Ward, 1963": "Ward (1963), J. Am. Stat. Assoc. 58, 236-244.",
}


def paragraph(sentences: list[str]) -> str:
    """Add the version, and the works that the sentences cite."""
    text = " ".join([*sentences, f"The analysis used mergetree {version('mergetree')}."])
    cited = [reference for mention, reference in _REFERENCES.items() if mention in text]
    return f"{text} References: {' '.join(cited)}" if cited else text


def data_sentences(dataset: Source, origin: Origin | None) -> list[str]:
    """Say which rows were used, and how they were prepared."""
    unused = dataset.n_rows - len(dataset.used)
    width = len(dataset.columns)
    columns = f" with {counted(width, 'variable')}" if width > 1 else ""
    left_out = f"; {unused:,} incomplete or unusable ones were left out" if unused else ""
    sentences = [f"We analysed {counted(len(dataset.used), 'observation')}{columns}{left_out}."]
    sentences += [note for note in dataset.notes if note.startswith("Fingerprints")]
    if embedder := dataset.recipe.embedder:
        sentences.append(
            f"Texts were embedded with {Path(embedder).name} (Reimers and Gurevych, 2019)."
        )
    if representation := dataset.recipe.representation:
        sentences.append(f"Cells were represented by {representation}.")
    sentences += _missing_sentences(dataset)
    if dataset.weights is not None:
        sentences.append(
            f"Observations counted by their weights, {dataset.weights.sum():,.10g} in all."
        )
    if dataset.genes and dataset.genes.are_counts:
        sentences.append("For markers, counts were scaled to one total a cell and log-transformed.")
    if dataset.limits:
        sentences.append("Values beyond a limit of detection were substituted.")
    steps = (
        [f"transformed to {TRANSFORMS[dataset.recipe.transform]}"]
        if dataset.recipe.transform
        else []
    )
    if dataset.recipe.log_floors:
        logged = [
            name
            for name, floor in zip(dataset.columns, dataset.recipe.log_floors, strict=True)
            if floor
        ]
        which = f" ({listed(logged)})" if 0 in dataset.recipe.log_floors else ""
        steps.append(f"log-transformed{which}")
    if origin and origin.scaling and origin.scaling.method != "none":
        steps.append(_SCALINGS[origin.scaling.method])
    if steps:
        sentences.append(f"Variables were {' and '.join(steps)}.")
    if weights := dataset.recipe.column_weights:
        pairs = [
            f"{name} {w:g}" for name, w in zip(dataset.columns, weights, strict=True) if w != 1
        ]
        sentences.append(f"Some variables were weighted: {', '.join(pairs)}.")
    return sentences


def _missing_sentences(dataset: Source) -> list[str]:
    """Say what became of the missing values."""
    recipe, sentences = dataset.recipe, []
    if codes := sorted({code for each in recipe.formats for code in each.codes}):
        sentences.append(f"We read {listed([f'{code:.10g}' for code in codes])} as missing.")
    if recipe.blanks_are_zeros:
        sentences.append("Empty cells were read as 0.")
    if sparse := [name for name, role in recipe.left_out.items() if role == Role.TOO_FEW]:
        sentences.append(f"Variables with too few values were left out: {listed(sparse)}.")
    if dataset.missing is not None:
        partial = counted(int(dataset.missing.any(axis=1).sum()), "observation")
        sentences.append(
            f"Missing values in {partial} were not imputed for the distance, which compares two "
            "observations by the variables that both have."
            if dataset.metric == "gower"
            else f"Missing values in {partial} were imputed once from similar observations, with a "
            "regression correction."
        )
    return sentences


def _options_sentence(findings: Findings) -> list[str]:
    """List whatever was given, so that no option can change the result unsaid."""
    given = findings.options.given("reading", "some methods", "any method")
    given.pop("metadata", None)  # It only describes, and may be a whole table.
    if "embedder" in given:
        given["embedder"] = Path(given["embedder"]).name
    shown = [f"{name}={value!r}" for name, value in given.items()]
    return [f"Options that differ from the defaults were {', '.join(shown)}."] if shown else []


def cluster_sentences(findings: Findings) -> list[str]:
    """Describe a run of ``cluster``."""
    clustering, origin = findings.partition, findings.partition.origin
    sentences = data_sentences(findings.dataset, origin)
    if findings.options.within is not None:
        sentences[0] = (
            f"We analysed again the {counted(len(clustering.labels), 'observation')} of cluster "
            f"{findings.options.within} of a first run with the same settings."
        )
    sentences += findings.method.procedure(
        findings.renaming.first.partition if findings.renaming else clustering
    )
    if findings.renaming and (merges := findings.renaming.merges):
        joined = "; ".join(f"{listed(numbers, 99)} as {name!r}" for name, numbers in merges.items())
        sentences.append(f"We then merged clusters by hand: {joined}.")
    if findings.tendency and findings.tendency.rows_tested:
        sentences.append(
            "The widest gap in the Euclidean tree was compared with 99 Monte Carlo samples of each "
            f"of two fitted nulls: {findings.tendency.summary()}."
        )
    if stability := findings.resampled:
        sentences.append(
            f"The clustering was repeated on {counted(len(stability.counts), 'subsample')} of "
            f"{100 * stability.share:.2g}% of the observations, drawn without replacement"
            f"{' and by subject' if findings.options.subjects else ''}. A "
            "cluster's stability is its mean Jaccard index with its best match (Hennig, 2007)."
        )
    if findings.resampled or findings.method.is_random:
        sentences.append(f"All random draws had the seed {clustering.problem.seed}.")
    if findings.errors:
        sentences.append(
            "Robustness to measurement error is a worst-case bound on the merge heights, not a "
            "statistical estimate."
        )
    if findings.history:
        sentences.append(
            "Clusters were matched with those of an earlier fit, none of which was split on weak "
            "evidence."
            if not findings.options.has_cut and findings.options.detail is None
            else "Clusters were matched with those of an earlier fit."
        )
    return sentences + _options_sentence(findings)
