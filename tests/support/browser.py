"""Debian's Chromium, which can reach nothing but loopback."""

from contextlib import contextmanager

from tests.support.programs import program

_OFFLINE = [
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-pings",
]
WIDE, NARROW = {"width": 1200, "height": 800}, {"width": 360, "height": 740}
PATIENCE_MS = 120_000


@contextmanager
def chromium(names=None, env=None, ports=None):
    """`names` is a pattern for the hosts that lead to loopback, and `ports` sends a host to another port."""
    from playwright.sync_api import expect, sync_playwright

    path = program("chromium")
    rules = [f"MAP {host} 127.0.0.1:{port}" for host, port in (ports or {}).items()]
    rules += [f"MAP {names} 127.0.0.1"] * bool(names) + ["MAP * ~NOTFOUND", "EXCLUDE 127.0.0.1"]
    args = [*_OFFLINE, f"--host-resolver-rules={', '.join(rules)}"]
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=args, env=env)
        try:
            yield browser
        finally:
            browser.close()


def sign_in(page, address, token):
    page.set_default_timeout(PATIENCE_MS)
    page.goto(address)
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Sign out").wait_for()
