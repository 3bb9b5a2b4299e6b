"""Finding, starting, bounding and ending Chromium."""

import asyncio
import logging
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    import psutil
    from playwright.async_api import Browser, BrowserContext, CDPSession, Playwright

HOW_TO_INSTALL = (
    "Install Chromium (`apt install chromium-headless-shell` or `chromium`), or name it in PIXSIEVE_BROWSER."
)
HOW_TO_SANDBOX = (
    "Its sandbox needs unprivileged user namespaces. In a container, allow them in the seccomp profile; "
    "docs/browser.md has the steps."
)
START_SECONDS = 60
CLOSE_SECONDS = 10
MAX_PROCESS_BYTES = 1 << 30
MAX_SCRIPT_HEAP_MIB = 512
VIEWPORT_WIDTH, VIEWPORT_HEIGHT = 1280, 1600

_PROGRAMS = (
    *("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome-stable", "google-chrome"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
# Interception misses WebSockets, preconnects, WebRTC and more. With these, what it misses goes nowhere.
_NO_NETWORK = (
    "--proxy-server=http://nowhere.invalid:1",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
)
_THRIFT = (
    # One renderer and one interception for a tab with all its frames. A context holds one site's data only.
    "--disable-site-isolation-trials",
    "--disable-gpu",
    "--disable-3d-apis",
    f"--js-flags=--max-old-space-size={MAX_SCRIPT_HEAP_MIB}",
)
_UNWANTED_DEFAULTS = (
    "--disable-dev-shm-usage",  # it would put drawn pixels in files under /tmp
    "--disable-popup-blocking",
    "--disable-ipc-flooding-protection",
    "--enable-unsafe-swiftshader",
)
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "TMPDIR", "FONTCONFIG_FILE", "FONTCONFIG_PATH", "XDG_RUNTIME_DIR")
"""The rest of the environment holds the store's and the buckets' passwords."""

log = logging.getLogger(__name__)


class NoBrowser(Exception):
    """Chromium is missing or cannot start. The message says what to do."""


def find_chromium(choice: str) -> str:
    """`choice` is the setting: "auto", "none", or a program."""
    if choice == "none":
        raise NoBrowser("The browser is switched off. Unset PIXSIEVE_BROWSER to use one.")
    if found := next(filter(None, map(shutil.which, _PROGRAMS if choice == "auto" else [choice])), None):
        return found
    missing = "No browser is installed." if choice == "auto" else f"There is no program {choice}."
    raise NoBrowser(f"{missing} {HOW_TO_INSTALL}")


def uses_sandbox() -> bool:
    """Chromium refuses to sandbox itself under root."""
    return os.geteuid() != 0


class Chromium:
    """It ends when its pipe to this process closes, so even `kill -9` leaves no orphan."""

    def __init__(self, playwright: "Playwright", browser: "Browser", session: "CDPSession") -> None:
        self._playwright = playwright
        self._browser = browser
        self._session = session
        self._processes: dict[int, psutil.Process] = {}

    @classmethod
    async def start(cls, program: str, cache_dir: Path) -> Self:
        from playwright.async_api import Error, async_playwright

        playwright, home = None, cache_dir / "browser"  # for its font cache
        try:
            home.mkdir(parents=True, exist_ok=True)
            playwright = await async_playwright().start()
            browser = await playwright.chromium.launch(
                executable_path=program,
                args=[*_NO_NETWORK, *_THRIFT],
                ignore_default_args=_UNWANTED_DEFAULTS,
                chromium_sandbox=uses_sandbox(),
                env={
                    "HOME": str(home),
                    **{name: os.environ[name] for name in _INHERITED if name in os.environ},
                },
                handle_sigint=False,
                timeout=START_SECONDS * 1000,
            )
            chromium = cls(playwright, browser, await browser.new_browser_cdp_session())
            await chromium.limit_memory()
        except BaseException as error:
            if playwright:
                await playwright.stop()
            if not isinstance(error, Error | OSError):
                raise
            log.debug("%s", error)
            raise NoBrowser(_why_not_started(program, str(error))) from error
        return chromium

    @property
    def alive(self) -> bool:
        return self._browser.is_connected()

    @property
    def version(self) -> str:
        return self._browser.version

    async def new_context(self, user_agent: str) -> "BrowserContext":
        """Off the record: its cache, storage and blobs stay in memory."""
        return await self._browser.new_context(
            user_agent=user_agent,
            viewport={"width": VIEWPORT_WIDTH, "height": VIEWPORT_HEIGHT},
            service_workers="block",
            accept_downloads=False,
            reduced_motion="reduce",
        )

    async def limit_memory(self) -> None:
        """Kill each of its processes that has grown too large: the heap limit misses buffers and canvases."""
        import psutil

        known, self._processes = self._processes, dict(self._processes)
        running = {
            found["id"] for found in (await self._session.send("SystemInfo.getProcessInfo"))["processInfo"]
        }
        for pid in running | known.keys():
            try:
                process = self._processes[pid] = known.get(pid) or psutil.Process(pid)
                if process.memory_info().rss > MAX_PROCESS_BYTES:
                    log.warning("a page took too much memory")
                    process.kill()
            except psutil.Error:
                self._processes.pop(pid, None)

    async def close(self) -> None:
        import psutil

        # Nothing in it is worth an orderly end, and one that hangs would never get there.
        for process in self._processes.values():
            with suppress(psutil.Error):
                process.kill()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._playwright.stop(), CLOSE_SECONDS)


async def try_chromium(program: str, cache_dir: Path) -> str:
    """Start it, run a script in it, and return its version."""
    from playwright.async_api import Error

    chromium = await Chromium.start(program, cache_dir)
    try:
        async with asyncio.timeout(START_SECONDS):
            await (await (await chromium.new_context("pixsieve")).new_page()).evaluate("1")
        return chromium.version
    except (Error, TimeoutError) as error:
        raise NoBrowser(_why_not_started(program, repr(error))) from error
    finally:
        await chromium.close()


def _why_not_started(program: str, error: str) -> str:
    if any(
        words in error.lower()
        for words in ("no usable sandbox", "sandboxing failed", "namespace", "suid sandbox")
    ):
        return f"Chromium cannot start its sandbox. {HOW_TO_SANDBOX}"
    return f"{program} cannot start: {error.strip().splitlines()[0][:100]}. {HOW_TO_INSTALL}"
