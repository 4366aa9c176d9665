"""The fault suite. `pytest tests/faults --long -s` runs its long form and prints the figures."""

import pytest
from bus.support import Kafka, Redis
from faults.rig import Rig


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the fault suite's long form")


@pytest.fixture(autouse=True)
def no_bytecode(monkeypatch):
    """Under a limit on file size, Python would leave cut `.pyc` files behind."""
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


@pytest.fixture(scope="session")
def long(request):
    return request.config.getoption("--long", False)


@pytest.fixture(scope="module")
def rig(kafka_url, redis_url, tmp_path_factory):
    """Its servers are its own, since it kills them. Each test leaves every service running."""
    with (
        Kafka() as kafka,
        Redis({"requirepass": Rig.PASSWORD}) as redis,
        Rig(tmp_path_factory.mktemp("rig"), kafka, redis) as running,
    ):
        yield running
