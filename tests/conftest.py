import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

matplotlib.use("Agg")
settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["TRAITLAB_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared():
    """Look up a third-party file beside the checkout, skipping the test if it is absent."""

    def find(name):
        path = Path(__file__).resolve().parents[2] / "shared" / name
        if not path.exists():
            pytest.skip(f"the third-party file {name} is not on this machine")
        return path

    return find


@pytest.fixture
def factor_analyzer(monkeypatch):
    """The peer's class, less an input check that today's scikit-learn refuses."""
    from factor_analyzer import factor_analyzer as module

    monkeypatch.setattr(module, "check_array", lambda values, **_: values.copy())
    return module.FactorAnalyzer
