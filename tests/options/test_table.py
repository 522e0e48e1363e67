import inspect
import re

import pytest

import mergetree as mt
from mergetree.methods.registry import METHODS
from mergetree.options.table import ABOUT, of_stages


def test_the_signature_of_analyze_names_every_option():
    named = set(inspect.signature(mt.analyze).parameters) - {"table", "others"}
    assert named == set(ABOUT) - set(of_stages("writing"))


def test_clashes_and_methods_name_only_options():
    clashes = {other.partition("=")[0] for about in ABOUT.values() for other in about.clashes}
    assert clashes <= set(ABOUT)
    for method in METHODS.values():
        assert {*method.needs, *method.takes, *method.implied_by} <= set(of_stages("some methods"))
        assert set(method.refuses) <= set(ABOUT)
        assert method.name in ABOUT["method"].help


def test_a_misspelt_or_doubled_option_is_refused():
    with pytest.raises(mt.InputError, match="Did you mean 'method'"):
        mt.analyze([0, 1], metod="ward")
    with pytest.raises(mt.InputError, match="are one option"):
        mt.analyze([0, 1, 5], clusters=2, n_clusters=3)
    assert mt.analyze([0, 1, 5], n_clusters=3, n_jobs=1).labels.max() == 2


def test_the_help_leads_with_the_options_that_most_users_need(cli):
    flags = re.findall(r"^  (?:-o, )?--([\w-]+)", cli("cluster", "--help").stdout, re.M)
    common = [name.replace("_", "-") for name, about in ABOUT.items() if about.is_common]
    assert flags[:12] == ["output", *common]
