"""Opening a report in headless Chromium, with no network."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
_OFFLINE = ("--disable-quic", "--disable-background-networking", "--disable-component-update")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)


def open_report(browser, path, width=1100, height=900, **device):
    """Return the drawn page, and a list that collects errors, dialogs and outside requests."""
    page = browser.new_page(viewport={"width": width, "height": height}, offline=True, **device)
    faults, address = [], path.absolute().as_uri()
    page.on("console", lambda said: said.type == "error" and faults.append(said.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    local = (address, "data:", "blob:")
    page.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent.url))
    page.goto(address)
    page.wait_for_selector("body[data-drawn]", timeout=60_000)
    return page, faults
