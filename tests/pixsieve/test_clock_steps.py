"""A step of the machine's clock, either way, loses nothing and stalls nothing."""

import subprocess

import pytest

from tests.support.clock import DAY, YEAR
from tests.support.programs import wait_until
from tests.support.web import Reply, image

HOUR = 3600


def test_commands_run_a_year_ahead_change_no_verdict_for_good(pixsieve, clock, web, faces, ordinary):
    clock.rule(pixsieve).drill()
    pixsieve.run("scan", web.site("a.test", faces[:24]), web.site("b.test", ordinary), *web.options)
    before = pixsieve.sources(), pixsieve.images(), pixsieve.run("export", "domains").stdout
    assert pixsieve.verdicts() == {"a.test": "adult", "b.test": "clean"}

    clock.set(YEAR)
    assert set(pixsieve.verdicts().values()) == {"unknown"}
    pixsieve.run("prune")
    clock.set(0)
    assert (pixsieve.sources(), pixsieve.images(), pixsieve.run("export", "domains").stdout) == before
    clock.set(-YEAR)
    assert pixsieve.sources() == before[0]
    clock.set(181 * DAY)
    assert set(pixsieve.verdicts().values()) == {"unknown"}


@pytest.mark.parametrize("step", [-HOUR, -YEAR, YEAR])
def test_retries_and_pauses_run_their_course_across_a_step(pixsieve, clock, web, ordinary, step):
    def mended_at_the_third_try(request):
        tries = web.paths(request.visit.host).count("/a.jpg")
        refusal = Reply(status=503, headers={"Retry-After": "2"} if request.visit.host == "busy.test" else {})
        (image(ordinary[0]) if tries >= 3 else refusal)(request)

    urls = [web.add(host, "/a.jpg", mended_at_the_third_try) for host in ("busy.test", "broken.test")]
    with clock.rule(pixsieve).start("scan", *urls, *web.options, stdout=subprocess.DEVNULL) as scan:
        wait_until(lambda: [visit.path for visit in web.log].count("/a.jpg") >= 4)
        wait_until(lambda: pixsieve.json("jobs", "list"))  # the failures have been recorded meanwhile
        clock.set(step)
        assert scan.wait(100) == 0
    assert [row["outcome"] for row in pixsieve.images().values()] == ["clear", "clear"]
