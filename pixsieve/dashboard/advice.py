"""What went wrong and what to do about it, for a reader who has no command line."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from classifiers.results import Refusal
from reports.queries.obstacles import Obstacle, Wait
from store.codes import Reason


class Advice(NamedTuple):
    why: str
    """A clause."""
    cure: str = ""
    """`{retry}` stands for the way to try again."""


class Health(NamedTuple):
    word: str
    advice: str = ""
    """Set if somebody should look at it."""


QUIET_FOR = timedelta(days=1)
_LATER = "This often passes. Wait a while, then {retry}."
_BY_HAND = "Look at the site yourself, then press Allow or Block on its page."
_GONE = "Check the address, or take it off your list."
_FILES = "Look at these files yourself if they matter."
_LIMIT = "If such files matter, the limit can be raised in the server's settings."
_OPTION = "Start a new job for these sites, and under Options "
ADVICE: dict[str, Advice] = {
    Reason.DNS: Advice(
        "the name was not found",
        "Check its spelling. If it is right, your own filter may hide the site from this server.",
    ),
    Reason.CONNECT: Advice("the site took no connection", "It may be down. Wait a while, then {retry}."),
    Reason.TLS: Advice("the site's security certificate was not accepted", _BY_HAND),
    Reason.TIMEOUT: Advice("the site was too slow", _OPTION + "raise “Seconds for each fetch”."),
    Reason.BAD_REPLY: Advice("the reply was broken or cut short", _LATER),
    Reason.NOT_FOUND: Advice("the page or picture does not exist", _GONE),
    Reason.FORBIDDEN: Advice("the site refused to show it", _BY_HAND),
    Reason.RATE_LIMITED: Advice(
        "the site asked for fewer requests", _OPTION + "lower “Requests a second to a host”."
    ),
    Reason.HTTP_ERROR: Advice("the site reported an error", _LATER),
    Reason.CHALLENGE: Advice("the site tests whether its visitor is a person", _BY_HAND),
    Reason.ADDRESS_REFUSED: Advice(
        "the address is on a private network",
        "A network of your own can be opened in the server's settings. Your filter may also answer so.",
    ),
    Reason.BAD_REDIRECT: Advice("it leads to an address that cannot be followed", _GONE),
    Reason.TOO_MANY_REDIRECTS: Advice("it leads round in circles", _BY_HAND),
    Reason.TOO_LARGE: Advice("the file is too large", _LIMIT),
    Reason.NOT_AN_IMAGE: Advice("the file is no picture", _GONE),
    Reason.NOT_A_PAGE: Advice("the link leads to no web page"),
    Reason.BAD_SITEMAP: Advice("the site's list of its pages cannot be read", "Scan its front page instead."),
    Reason.ROBOTS: Advice(
        "the site asks robots to stay out", _BY_HAND + " For a site of your own, tick “Ignore robots.txt”."
    ),
    Reason.ROBOTS_UNAVAILABLE: Advice("the site's rules for robots could not be read", _LATER),
    Reason.OFF_SITE: Advice("the link leads to another site"),
    Reason.NO_BROWSER: Advice(
        "the page needs a browser, and the server has none",
        "Have Chromium installed on the server, then scan the site again.",
    ),
    Reason.RENDER_FAILED: Advice("the server's browser could not show the page", _LATER),
    Reason.UNREADABLE: Advice("the file cannot be opened", "Check its permissions, then {retry}."),
    Reason.ARCHIVED: Advice("the file is in cold storage"),
    Reason.VANISHED: Advice("the file was deleted meanwhile"),
    Reason.BUCKET_ERROR: Advice("the bucket gave an error", _LATER),
    Reason.CRASHED: Advice("the file made the scanner crash", _FILES),
    Reason.CANCELLED: Advice("the job was cancelled"),
    Refusal.CORRUPT_IMAGE: Advice("the picture is damaged", _FILES),
    Refusal.UNSUPPORTED_IMAGE: Advice("the picture is of a kind that cannot be read", _FILES),
    Refusal.TOO_MANY_PIXELS: Advice("the picture is too large", _LIMIT),
    Refusal.TOO_SMALL: Advice("the picture is too small to judge"),
    Refusal.BLANK: Advice("the picture is blank"),
    Refusal.SVG: Advice("the file is a drawing"),
    Refusal.VIDEO: Advice("the video is of a kind that is not opened"),
    Refusal.ARCHIVE: Advice("archives are not opened"),
    Refusal.NO_PICTURES: Advice("the file holds no pictures"),
    Refusal.CORRUPT_VIDEO: Advice("the video is damaged", _FILES),
    Refusal.UNSUPPORTED_VIDEO: Advice("the video is of a kind that cannot be read", _FILES),
    Refusal.CORRUPT_DOCUMENT: Advice("the document is damaged", _FILES),
    Refusal.ENCRYPTED: Advice("the file is locked", _FILES),
    Refusal.TOO_COSTLY: Advice("the video or document is too long to look through", _FILES),
}
_WAITS = {
    Wait.STARTING: "The server is starting its workers. The job goes on by itself.",
    Wait.NO_SCAN: "The scan that ran this job has stopped. It can be resumed only where it was started.",
    Wait.NO_PROCESS: "No worker or scheduler is running. The job goes on once they have been started.",
    Wait.REFUSED: "No worker can load this job's model. The workers' logs say why.",
    Wait.HOST_PAUSE: "Waiting for {host}, which needs a pause of {seconds:.0f} s.",
    Wait.CRAWL_DELAY: "Going slowly: {host} asks for {seconds:g} s between requests.",
    Wait.HOST_LIMIT: "Going no faster than is polite to {host}.",
    Wait.OTHER_JOBS: "Waiting for its turn: the workers are busy with other jobs.",
    Wait.INPUTS: "Its list is still being read.",
    Wait.WATCH: "This job stays open for whatever a watch finds next.",
}
_ERROR_NUMBER = re.compile(r"\[Errno -?\d+\] ")
_RESUME = re.compile(r"`pixsieve jobs resume \d+` goes on")
_PROBLEM = re.compile(rf"(?:^|(?<=: )|(?<=\())({'|'.join(ADVICE)}): (?:[^()]|\([^()]*\))*")


def advice_for(reason: str) -> Advice:
    return ADVICE.get(reason) or Advice(reason.replace("_", " "))


def waiting_in_words(obstacle: Obstacle) -> str:
    return _WAITS[obstacle.cause].format(**obstacle._asdict())


def stop_in_words(message: str) -> str:
    """Why a job has stopped, for a page that has a button to resume it."""
    return _RESUME.sub("press “Resume”", _ERROR_NUMBER.sub("", message))


def health_of(watch: dict[str, Any]) -> Health:
    if not watch["running"]:
        return Health(
            "stopped", "Nothing reads it, so nothing new in it is scanned. Is the server running with it?"
        )
    if watch["problem"]:
        return Health("trouble", watch["problem"])
    if not watch["last_line"] or datetime.now(UTC) - datetime.fromisoformat(watch["last_line"]) > QUIET_FOR:
        return Health("quiet")
    return Health("reading")


def plain(text: str) -> str:
    """A stored sentence quotes a failure as `reason: detail`. This puts words in its place."""
    return _PROBLEM.sub(lambda found: ADVICE[found[1]].why, _ERROR_NUMBER.sub("", text))
