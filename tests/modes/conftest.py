import pytest
from model_server import ModelServer


@pytest.fixture
def server(monkeypatch):
    """A model server that both SDKs are pointed at, in this process and in its children."""
    with ModelServer() as running:
        for name, value in running.env().items():
            monkeypatch.setenv(name, value)
        yield running
