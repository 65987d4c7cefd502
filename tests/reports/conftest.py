from concurrent.futures import ThreadPoolExecutor

import pytest
from reports.studies import SAMPLES, Study

from psymeter.reports.build import write_reports


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study")


@pytest.fixture(scope="session")
def _written():
    return {}


@pytest.fixture
def reported(_written, tmp_path_factory):
    """The files of one of the sample studies, which are written once for all tests."""

    def paths(name):
        if name not in _written:
            study = Study(tmp_path_factory.mktemp("sample") / "study")
            with ThreadPoolExecutor() as thread:  # Playwright keeps an event loop running in this one
                thread.submit(SAMPLES[name], study).result()
            _written[name] = write_reports(study.folder)
        return _written[name]

    return paths
