from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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
