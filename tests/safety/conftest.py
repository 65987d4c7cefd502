import pytest
from dialogue.conftest import hold  # noqa: F401


@pytest.fixture
def mirror(shared, monkeypatch):
    monkeypatch.setenv("PSYMETER_MIRROR", str(shared / "mirror"))
