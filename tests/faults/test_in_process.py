"""What the runs under load cannot show, since their models are small and their searches short."""

import gc
import time
import weakref

import pytest
from bus.support import until
from cli.user import model

from taxostream_services.adjuster import lease
from taxostream_services.runtime.service import Service
from taxostream_services.runtime.serving import ServingModel
from taxostream_services.settings import Settings
from taxostream_services.versions import store_model


@pytest.fixture
def service(tmp_path):
    with Service("test", Settings(home=tmp_path)) as running:
        yield running


def test_a_replaced_model_is_freed_without_the_cycle_collector(service):
    def serve(trained):
        store_model(service.registry, trained, "file")
        service.registry.publish(trained.version, service.registry.state())
        until(lambda: serving.current().version == trained.version)

    serving, first, second = ServingModel(service), model(1), model(2)
    gc.disable()
    try:
        serve(first)
        replaced = weakref.ref(serving.current())
        serve(second)
        until(lambda: replaced() is None)
    finally:
        gc.enable()


def test_the_lease_is_renewed_while_its_holder_is_busy(service, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 2.0)
    monkeypatch.setattr(lease, "_RENEW_SECONDS", 0.05)
    held = lease.Lease(service)
    held.seek()
    token = held.token
    time.sleep(2.5)
    assert service.registry.acquire_lease(1) is None
    assert held.token == token
