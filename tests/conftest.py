import json
import shutil
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from mergetree.cli.app import app
from mergetree.datasets.languages import ENGLISH_EMBEDDER

# No deadline: the first example of a test may have to compile.
settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=2000)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--skip-nothing", action="store_true", help="fail where a need is not met")


def _has_embedder():
    if not find_spec("sentence_transformers"):
        return False
    from huggingface_hub import try_to_load_from_cache

    return isinstance(try_to_load_from_cache(ENGLISH_EMBEDDER, "model.safetensors"), str)


def pytest_runtest_setup(item):
    """Skip by name what needs a browser, a model or a heavy library."""
    checks = {
        "chromium": lambda: shutil.which("chromium") or shutil.which("chromium-browser"),
        "the embedder": _has_embedder,
    }
    for marker in () if item.config.getoption("--skip-nothing") else item.iter_markers("needs"):
        for need in marker.args:
            if not checks.get(need, partial(find_spec, need))():
                pytest.skip(f"needs {need}, which `make test-all` sets up")


class CommandLine:
    def __call__(self, *words, **options):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False, **options)
        assert result.exit_code == 0, result.output
        return result

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def error(self, *words):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert (result.exit_code, result.stdout) == (2, "")
        return result.stderr


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run commands in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return CommandLine()


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def penguins():
    return Path(__file__).parents[1] / "examples" / "penguins.csv"
