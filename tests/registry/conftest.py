import pytest

from airops_pipeline.home import Home
from airops_pipeline.registry.models import registered
from tests.registry.toy import KIND


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Creating a store takes longer than most of these tests."""
    home = Home(tmp_path_factory.mktemp("empty"))
    home.settings_file.write_text("")
    registered(home, KIND).store.client.search_experiments()
    return {path: home.root / path for path in ("mlflow.db", "state/mlflow_version")}


@pytest.fixture
def new_model(make_home, empty_store):
    def make(settings="", name="home"):
        return registered(make_home(settings, empty_store, name), KIND)

    return make
