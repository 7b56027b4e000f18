import pathlib
import sys

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

sys.path.append(str(pathlib.Path(__file__).parents[2] / "pipelines"))


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium, in which no name resolves. Its own sandbox does not work for root or in a container."""
    options = webdriver.ChromeOptions()
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as driver:
        driver.set_window_size(1280, 1000)
        yield driver
