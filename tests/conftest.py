"""What every test may need. With TAXOSTREAM_TESTS_STRICT set, a skip is a failure."""

import os
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
STRICT = bool(os.environ.pop("TAXOSTREAM_TESTS_STRICT", ""))
# Taken out of the environment, so that a test reaches the servers only by asking for them.
KAFKA = os.environ.pop("TAXOSTREAM_BUS", "")
REDIS = os.environ.pop("TAXOSTREAM_REGISTRY", "")


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("the evaluation sets are not in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def kafka_url():
    if not KAFKA.startswith("kafka://"):
        pytest.skip("no Kafka: run the tests under deploy/local/with-services")
    return KAFKA


@pytest.fixture(scope="session")
def redis_url():
    if not REDIS.startswith("redis"):
        pytest.skip("no Redis: run the tests under deploy/local/with-services")
    return REDIS


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if STRICT and report.skipped:
        report.outcome = "failed"
        report.longrepr = f"skipped, which is a failure here: {report.longrepr}"
    return report
