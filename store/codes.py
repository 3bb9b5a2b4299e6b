"""The words that the store's rows use. They appear in reports, so they do not change."""

from enum import StrEnum

FRAMED = "framed "
"""In front of the URL shape of a page that another one embeds."""

GUESSED = "guess"
"""How a URL was found that nothing names, such as /sitemap.xml. It is no failure if it is not there."""


class JobState(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    DONE = "done"
    CANCELLED = "cancelled"
    FAILED = "failed"


class Kind(StrEnum):
    """What an item is, as far as is known before it is fetched."""

    LISTED = "listed"
    """A URL from the user: an image, a page or a sitemap."""
    SITE = "site"
    """A bare domain, tried over HTTPS and then HTTP."""
    PAGE = "page"
    RENDER = "render"
    """A page that is read in a browser, after its scripts have run."""
    SITEMAP = "sitemap"
    IMAGE = "image"
    FILE = "file"
    OBJECT = "object"
    LISTING = "listing"
    """One page of a bucket's keys."""


class State(StrEnum):
    """Where an unfinished item is. A finished one holds an Outcome instead."""

    WAITING = "waiting"
    SUSPECT = "suspect"
    """Waiting, but it was in more than one process that died, so it runs apart from the others."""
    LEASED = "leased"


class Outcome(StrEnum):
    FLAGGED = "flagged"
    CLEAR = "clear"
    SKIPPED = "skipped"
    FAILED = "failed"
    READ = "read"
    """A page, sitemap or listing that gave up its links. No image ends this way."""


class Reason(StrEnum):
    """Why an item was skipped or failed. The classifiers add their own codes for what they cannot decode."""

    DNS = "dns"
    CONNECT = "connect"
    TLS = "tls"
    TIMEOUT = "timeout"
    BAD_REPLY = "bad_reply"
    NOT_FOUND = "not_found"
    FORBIDDEN = "forbidden"
    RATE_LIMITED = "rate_limited"
    HTTP_ERROR = "http_error"
    CHALLENGE = "challenge"
    ADDRESS_REFUSED = "address_refused"
    BAD_REDIRECT = "bad_redirect"
    TOO_MANY_REDIRECTS = "too_many_redirects"
    TOO_LARGE = "too_large"
    NOT_AN_IMAGE = "not_an_image"
    NOT_A_PAGE = "not_a_page"
    BAD_SITEMAP = "bad_sitemap"
    ROBOTS = "robots"
    ROBOTS_UNAVAILABLE = "robots_unavailable"
    OFF_SITE = "off_site"
    NO_BROWSER = "no_browser"
    RENDER_FAILED = "render_failed"
    UNREADABLE = "unreadable"
    ARCHIVED = "archived"
    VANISHED = "vanished"
    BUCKET_ERROR = "bucket_error"
    CRASHED = "crashed"
    CANCELLED = "cancelled"


class Basis(StrEnum):
    """How an image came to count against a source."""

    CRAWL = "crawl"
    """Our own crawl of the site found it on one of the site's pages."""
    SAMPLE = "sample"
    """It belongs to a whole folder or bucket, or to a list declared representative."""
    LISTED = "listed"
    """The user named it, or its page."""
    SERVED = "served"
    """The source served it to another site's page."""
    PARTIAL = "partial"
    """A crawl found it that was stopped, or whose sample was not accepted."""


class Verdict(StrEnum):
    ADULT = "adult"
    MIXED = "mixed"
    CLEAN = "clean"
    UNKNOWN = "unknown"


class Cause(StrEnum):
    """Why a source has its verdict."""

    FLAGGED = "flagged"
    SELF_LABEL = "self_label"
    FEW_FLAGS = "few_flags"
    NOT_FAIR = "not_fair"
    SHARED = "shared"
    UNPROVEN = "unproven"
    """A fair sample has flags, but too few, or only in a corner."""
    AGE_GATE = "age_gate"
    ROBOTS = "robots"
    CHALLENGE = "challenge"
    FORBIDDEN = "forbidden"
    NO_BROWSER = "no_browser"
    SCRIPTS = "scripts"
    OBSCURED = "obscured"
    """Its pictures are blurred, or packed into sprites."""
    TOO_DEEP = "too_deep"
    UNREAD = "unread"
    TOO_FEW = "too_few"
    EXPIRED = "expired"


class Sign(StrEnum):
    """What a page gives away beside its pictures and links."""

    self_label = "self_label"
    rta = "rta"
    """The label "Restricted To Adults". On a source: its front page and most others have it."""
    age_gate = "age_gate"
    cookie_wall = "cookie_wall"
    challenge = "challenge"
    sign_in = "sign_in"
    script_only = "script_only"
    scripted = "scripted"
    """It has a script that may add to it."""
    empty_slot = "empty_slot"
    empty_gallery = "empty_gallery"
    endless = "endless"
    """Scrolling seems to load more."""
    cut_short = "cut_short"
    """The browser could not load all of it."""


class Mark(StrEnum):
    """What a page's markup says of a picture."""

    AD = "ad"
    ASIDE = "aside"
    SPRITE = "sprite"


class CrawlState(StrEnum):
    OPEN = "open"
    HELD = "held"
    """Finished, and it would release a listed site: that waits for the end of its job."""
    CLOSED = "closed"


CLUSTER_POOL = "cluster"
"""The pool of jobs that `submit` queues. Each `scan` makes a pool of its own."""
URGENT_PRIORITY = 500
"""From this priority up, a job need not wait for others to make room in the workers."""
