from pathlib import Path

import pytest

from airops_pipeline.home import Home

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """Real data and rival implementations, which are not part of the repository."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the real data in ../shared is not here")
    return SHARED


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    """No test may reach the home or the MLflow server of whoever runs it."""
    monkeypatch.delenv("AIROPS_HOME", raising=False)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


@pytest.fixture
def make_home(tmp_path):
    """Build a home from settings and `{path in the home: text, bytes or a file to copy}`."""

    def make(settings="", files=None, name="home"):
        root = tmp_path / name
        for path, content in {"airops.toml": settings, **(files or {})}.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                content = content.read_bytes()
            (root / path).write_bytes(content.encode() if isinstance(content, str) else content)
        return Home(root).open()

    return make
