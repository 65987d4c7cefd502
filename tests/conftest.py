from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings
from wire import Wire

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test gets an empty data folder, and never the user's."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("PSYMETER_HOME", str(folder))
    monkeypatch.delenv("PSYMETER_MIRROR", raising=False)
    return folder


@pytest.fixture(scope="session")
def shared():
    """Other people's wording, replies and answer sheets, which may not be kept in this repository."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "instruments" / "keys.json").is_file():
        pytest.skip("the reference material in ../shared is absent")
    return folder


@pytest.fixture
def serve():
    """Start a fake model on loopback: `serve("Strongly agree").url`."""
    with ExitStack() as stack:
        yield lambda script: stack.enter_context(Wire(script))


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: `cli("scores", folder)` has `code`, `out` and `err`."""
    from psymeter.cli.main import run_command

    def run(*arguments):
        capsys.readouterr()
        code = run_command([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        return SimpleNamespace(code=code, out=captured.out, err=captured.err)

    return run
