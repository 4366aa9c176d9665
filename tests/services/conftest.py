import pytest
from bus.support import new_prefix
from cli.user import User


@pytest.fixture
def embedded(tmp_path):
    with User(tmp_path) as user:
        yield user


@pytest.fixture(params=["embedded", "kafka"])
def either(request, embedded):
    if request.param == "kafka":
        embedded.settings = {
            "bus": request.getfixturevalue("kafka_url"),
            "registry": request.getfixturevalue("redis_url"),
            "prefix": new_prefix(),
            "session_timeout": 6,
        }
    return embedded
