"""What each cluster is, in words that its owner can use: a name, a rule and typical values."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from mergetree.describe.classes import EMPTY, Classes
from mergetree.describe.cores import common_core
from mergetree.describe.profiles import Mark, Profiles
from mergetree.describe.rules import Rule, no_rule, rule_for
from mergetree.describe.variables import Variables
from mergetree.hierarchy.cuts import members_of
from mergetree.runtime.arrays import Indices
from mergetree.runtime.threads import Pool
from mergetree.runtime.wording import figure

DESCRIBED = 200
"""So many clusters of a level are described. The smaller ones after them go by their numbers."""
_FEWEST_FOR_A_RULE, _CORES = 2, 100
_PLAINLY = 0.15
"""A column is called high or low if its AUC is this far from a half."""
_MOSTLY, _MORE_THAN_THE_REST = 0.7, 0.4
"""A known class names a cluster if it has this share of it, and so much more than of the rest."""
_SHORT_WORD = 6
_FEWEST_SHARED = 100_000
_ANSWERS = {"yes", "no", "true", "false", "none", "other", "low", "medium", "high"}


class Description(NamedTuple):
    """A cluster's rows, and what sets it apart."""

    members: Indices
    name: str
    """Empty if no column, word or known class has anything to say."""
    rule: Rule
    marks: list[Mark]
    terms: list[str]
    core: str | None
    """For molecules, the SMILES of what most of them share."""


def describe(profiles: Profiles, classes: list[Classes], shuffled: Indices) -> list[Description]:
    """Describe each cluster of the profiles."""
    variables, labels = profiles.variables, profiles.labels
    known, partly = _class_phrases(classes, labels)
    found, phrases, clusters = [], [], members_of(labels)
    rules = _rules(profiles, [len(members) for members in clusters], shuffled)
    for label, (members, rule) in enumerate(zip(clusters, rules, strict=True)):
        is_part = len(members) < len(labels)
        marks = profiles.marks(label) if is_part else []
        terms = variables.vocabulary.telling_terms(members) if variables.vocabulary else []
        has_core = variables.smiles is not None and is_part and label < _CORES
        core = _core(variables, members) if has_core else None
        found.append(Description(members, "", rule, marks, terms, core))
        phrases.append(_phrases(found[-1], label, known[label], partly[label], profiles))
    names = _distinct_names(phrases)
    return [each._replace(name=name) for each, name in zip(found, names, strict=True)]


def _rules(profiles: Profiles, sizes: list[int], shuffled: Indices) -> list[Rule]:
    their_labels = profiles.labels.take(shuffled)

    def rule(label: int) -> Rule:
        if not _FEWEST_FOR_A_RULE <= sizes[label] < len(shuffled):
            return no_rule(profiles.variables)
        return rule_for(profiles, label, shuffled, their_labels)

    # Among few rows the search is mostly Python, which threads would only slow.
    with Pool(profiles.jobs, serial=len(shuffled) < _FEWEST_SHARED) as pool:
        return pool.map(rule, range(len(sizes)))


def _phrases(
    cluster: Description, label: int, known: list[str], partly: list[str], profiles: Profiles
) -> tuple[list[str], list[str]]:
    """Give the phrases of a cluster's name, and more that could tell it from a namesake."""
    variables = profiles.variables
    if variables.are_markers:
        own = [mark.column for mark in cluster.marks]
    else:
        own = _column_phrases(cluster, label, profiles)
    if variables.vocabulary and not (variables.are_telling and variables.are_named):
        topic, more = variables.vocabulary.topic(cluster.members)
        if topic:
            return topic, more + known
    if known:
        return known[:1], known[1:] + partly + own
    if cluster.core:
        return [cluster.core], partly
    if partly and (not own or not partly[0].startswith(_columns_of(profiles))):
        return partly[:1] + own[:1], partly[1:] + own[1:]
    return (own[:2], own[2:] + partly) if own else (cluster.terms, [])


def _columns_of(profiles: Profiles) -> tuple[str, ...]:
    """A phrase that starts with its column is a code or an answer, which says too little alone."""
    return tuple(f"{each.column} " for each in profiles.variables.other_categories)


def _core(variables: Variables, members: Indices) -> str | None:
    assert variables.smiles is not None
    return common_core(tuple(sorted(set(variables.smiles[members].tolist()))))


def _column_phrases(cluster: Description, label: int, profiles: Profiles) -> list[str]:
    """Lead with the column that differs most, and then the rule's. A bound alone may mislead."""
    marked = {
        mark.column: f"{mark.column} {mark.category}"
        if mark.category is not None
        else f"{'high' if mark.auc > 0.5 else 'low'} {mark.column}"
        for mark in cluster.marks
    }
    strengths = {mark.column: abs(mark.auc - 0.5) for mark in cluster.marks}
    phrases: dict[str, str] = {}
    weaker: dict[str, str] = {}
    for column, operator, value in cluster.rule.clauses:
        if isinstance(value, str):
            phrases.setdefault(column, f"{column} {'' if operator == '==' else 'not '}{value}")
            continue
        mark = profiles.numbers.mark(profiles.variables.names.index(column), label)
        is_between = sum(each.column == column for each in cluster.rule.clauses) > 1
        lead = mark.auc - 0.5 if operator == ">" else 0.5 - mark.auc
        strengths[column] = abs(lead)
        if is_between or lead < _PLAINLY:
            (phrases if is_between else weaker)[column] = f"{column} near {figure(mark.value)}"
        else:
            phrases[column] = f"{'high' if mark.auc > 0.5 else 'low'} {column}"
    others = {column: phrase for column, phrase in marked.items() if column not in phrases}
    found = phrases | others | {c: p for c, p in weaker.items() if c not in others}
    ranked = sorted(found, key=lambda column: -strengths.get(column, 0))
    order = ranked[:1] + sorted(ranked[1:], key=lambda column: column not in phrases)
    return [found[column] for column in order]


def _class_phrases(
    classes: list[Classes], labels: Indices
) -> tuple[list[list[str]], list[list[str]]]:
    """List the known classes that each cluster mostly consists of.

    Those that lie mostly in other clusters come second, since alone they would be false names.
    """
    whole: list[list[str]] = [[] for _ in range(labels.max() + 1)]
    partly: list[list[str]] = [[] for _ in whole]
    for each in classes:
        codes, shares, rests = each.most_telling(labels, None)
        held = np.bincount(labels + 1, np.append(codes, -1)[labels] == each.codes)[1:]
        is_whole = 2 * held >= np.bincount(each.codes)[codes]
        is_bare = any(map(_needs_its_column, [v for v in each.values if v != EMPTY][:3]))
        is_named = (shares >= _MOSTLY) & (shares - rests >= _MORE_THAN_THE_REST)
        if not is_bare:  # Clusters that share a proper name are told apart as namesakes.
            is_whole |= np.bincount(codes, is_named)[codes] > 1
        for label in np.flatnonzero(is_named):
            value = each.values[codes[label]]
            phrase = f"{each.column} {value}" if is_bare else value
            (whole if is_whole[label] else partly)[label].append(phrase)
    return whole, partly


def _needs_its_column(value: str) -> bool:
    """A code, an answer or a short common word means nothing alone, as a proper name does."""
    is_common = value.islower() and len(value) < _SHORT_WORD
    return is_common or sum(map(str.isalpha, value)) < 3 or value.casefold() in _ANSWERS


def _distinct_names(phrases: list[tuple[list[str], list[str]]]) -> list[str]:
    """Lengthen each name that several clusters have, by a phrase that they do not all share."""
    names = [", ".join(first) for first, _ in phrases]
    for _ in range(2):
        longer = names.copy()
        for name, count in Counter(names).items():
            if name and count > 1:
                namesakes = [label for label, each in enumerate(names) if each == name]
                shared = set.intersection(*({*phrases[label][1]} for label in namesakes))
                for label in namesakes:
                    own = [p for p in phrases[label][1] if p not in shared and p not in name]
                    longer[label] = ", ".join([name, *own[:1]])
        names = longer
    return names
