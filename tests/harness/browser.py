"""Chromium, driven by Playwright."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness import waiting

NO_BROWSER = "Chromium is needed: put chromium on PATH, or set FLEET_CHROMIUM to a Chromium or Chrome program."
_NAMES = ("chromium", "chromium-browser", "google-chrome")
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def find_chromium():
    named = os.environ.get("FLEET_CHROMIUM")
    return next(filter(None, map(shutil.which, [named] if named else _NAMES)), None)


@pytest.fixture(scope="module")
def browser():
    """Without one a test is skipped, but never in CI, nor when one was named. It holds the thread's event loop."""
    if find_chromium() is None:
        insisted = os.environ.get("CI") == "true" or os.environ.get("FLEET_CHROMIUM")
        (pytest.fail if insisted else pytest.skip)(NO_BROWSER)
    expect.set_options(timeout=waiting.TIMEOUT * 1000)
    with chromium() as launched:
        yield launched


@contextmanager
def chromium():
    if (program := find_chromium()) is None:
        raise SystemExit(NO_BROWSER)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=_QUIET) as browser:
        yield browser


@contextmanager
def visit(browser, address, frames=None, **options):
    """A page that must not throw, break its security policy or ask another site for anything."""
    faults, frames = [], [] if frames is None else frames

    def logged(message):
        if message.type == "error" and not message.text.startswith(("WebSocket connection", "Failed to load")):
            faults.append(message.text)

    with browser.new_context(**{"viewport": {"width": 1360, "height": 860}} | options) as context:
        page = context.new_page()
        page.faults = faults
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", logged)
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
        page.goto(address)
        yield page
    assert faults == []
