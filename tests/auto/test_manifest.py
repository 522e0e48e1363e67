import json
from importlib.resources import files

from fitting import manifest


def test_the_weights_record_the_manifest_and_the_seed():
    record = json.loads(files("mergetree.auto").joinpath("judge.json").read_text())["fitted_on"]
    listed = manifest.checksums()
    assert (record["digest"], record["seed"]) == (manifest.digest(listed), manifest.SEED)
    assert sum(name.startswith("labelled/") for name in listed) == 79


def test_without_the_sets_a_fit_takes_the_bundled_ones_and_says_so(tmp_path):
    assert "generated and bundled data" in manifest.fitted_on(tmp_path)["data"]
    assert [each.count for each in manifest.bundled_sets()] == [3, 3, 2, 3, 10, 77]
