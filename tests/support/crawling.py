"""Crawls of made-up sites in memory: the real discovery, planning and verdicts, with no network or model."""

from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from urllib.parse import urljoin

from benchmarks.sites.pictures import Kind as Shows
from reports.verdicts.evidence import Sighting
from reports.verdicts.policy import VerdictRules
from scheduler.crawl.sampling import Ending, plan
from scheduler.crawl.starts import Lead, starts_of
from store.codes import Basis, Kind, Reason
from store.keys import key_of
from store.names.urls import parse_url
from store.queue.items import Context
from store.queue.job_options import JobOptions
from worker.discovery.documents import sniff_document
from worker.discovery.page import read_page
from worker.discovery.sitemap import read_sitemap
from worker.fetch.web.failures import failure_of_status
from worker.fetch.web.robots import Robots
from worker.outcomes import Failure
from worker.recording.visits import document_visit, plain_visit
from worker.results import Document


@dataclass
class Crawler:
    """`site` answers as a benchmarks.sites.site.Site does. There is no browser."""

    site: object
    options: JobOptions = field(default_factory=JobOptions)
    rules: VerdictRules = field(default_factory=VerdictRules)
    visits: list = field(default_factory=list)
    seen: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    cookies: str = ""

    def __post_init__(self):
        self._work = SimpleNamespace(options=self.options, rules=self.rules, ignores_robots=lambda _: False)
        self._robots = {}

    def crawl(self, url):
        """Return the Ending for the site that the URL leads to."""
        *_, start = starts_of([self._visit(Lead(Kind.SITE, url), Context())], self.rules.namer)
        self.name, self.visits, self.seen = start.site, [start.visit], []
        start_url = start.visit.final_url or url
        for number in range(1, 200):
            leads = plan(start_url, self.visits, self.seen, self.options, self.rules)
            if isinstance(leads, Ending):
                return leads
            context = Context(source=self.name, round=number)
            self.visits += sorted((self._visit(lead, context) for lead in leads), key=lambda visit: visit.url)
        raise AssertionError("the crawl does not end")

    def render(self, url):
        raise Failure(Reason.NO_BROWSER, "there is none")

    def get(self, url, source=None):
        while True:
            if not self._robots_of(url).allows(url.href):
                raise Failure(Reason.ROBOTS, "robots.txt forbids it")
            self.requests.append(url.href)
            response = self.site.respond(url.href, cookies=self.cookies)
            self.cookies += response.headers.get("Set-Cookie", "").partition(";")[0]
            if "Location" not in response.headers:
                break
            asked, url = url, parse_url(urljoin(url.href, response.headers["Location"]))
            if source and self._source(url) not in (source, self._source(asked)):
                raise Failure(Reason.OFF_SITE, "it redirects")
        if response.status != 200:
            raise failure_of_status(response.status)
        return url, response

    def _source(self, url):
        return self.rules.namer.source_of(url).name

    def _robots_of(self, url):
        if url.origin not in self._robots:
            self.requests.append(f"{url.origin}/robots.txt")
            response = self.site.respond(self.requests[-1])
            self._robots[url.origin] = Robots.parse(response.text if response.status == 200 else "")
        return self._robots[url.origin]

    def _visit(self, lead, context):
        item, url = SimpleNamespace(kind=lead.kind, url=lead.url, context=context), parse_url(lead.url)
        try:
            if lead.kind is Kind.RENDER:
                url, response = self.render(url)
            else:
                url, response = self.get(url, context.source if lead.kind is Kind.PAGE else None)
            if lead.kind is Kind.IMAGE:
                self._see(lead, response.picture)
                return plain_visit(item, self._work)
        except Failure as failure:
            return plain_visit(item, self._work, failure)
        body = response.text.encode()
        if sniff_document(body, response.content_type) == "sitemap":
            content = read_sitemap(body, url.href, len(body))
        else:
            content = read_page(body, url.href, None, response.headers)
        document = Document(url, content, 0, self._robots_of(url).sitemaps)
        return replace(document_visit(item, self._work, document, context.source or self._source(url), []))

    def _see(self, lead, picture):
        if picture is None:
            raise Failure(Reason.NOT_AN_IMAGE, "it is a page")
        if picture.kind is Shows.ICON:
            raise Failure("too_small", "an icon")
        facts = key_of(f"{picture.kind} {picture.serial}"), picture.flagged, picture.kind is Shows.LOGO
        blurred = picture.kind is Shows.BLURRED
        self.seen.append(
            Sighting(self.name, Basis.CRAWL, 1, lead.page, 0, *facts, blurred, True, key_of(lead.url))
        )
