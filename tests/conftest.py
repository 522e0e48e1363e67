import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from mergetree.cli.app import app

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
