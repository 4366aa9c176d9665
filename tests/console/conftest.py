import shutil

import pytest
from console.support import new_site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with new_site(tmp_path_factory.mktemp("console")) as site:
        site.initialise()
        yield site.start()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def tab(browser, site):
    """Afterwards, no script may have failed, been blocked or injected, and nothing else fetched."""
    page, complaints, requests = browser.new_page(base_url=site.url), [], []
    page.on("pageerror", complaints.append)
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert not complaints
    assert all(url.startswith(site.url) and not url.endswith("/x") for url in requests)
