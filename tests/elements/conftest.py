import os

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service


def headless_chromium():
    """No name resolves in it. Its own sandbox does not work for root or in a container."""
    options = webdriver.ChromeOptions()
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1")
    driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
    driver.set_window_size(1280, 1000)
    return driver


@pytest.fixture(scope="session")
def browser():
    if not os.path.exists("/usr/bin/chromedriver"):
        pytest.skip("it needs Chromium's driver")
    with headless_chromium() as driver:
        yield driver
