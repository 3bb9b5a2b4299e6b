import io
import json

import httpx
import pytest
from PIL import Image

from tests.support.pictures import photo, saved
from worker.fetch.browser.buttons import Button
from worker.fetch.web.subrequests import Reply

SHOW = "const show = (src) => document.body.insertAdjacentHTML('beforeend', `<img src=${src}>`);"
OVERLAY = "<div style='position:fixed;inset:0'>"


def test_what_scripts_put_anywhere_in_a_page_is_found_and_no_picture_is_fetched(render):
    seen = render(
        f"""<link rel=stylesheet href=/look.css><body><div class=tile id=reader></div>
        <form><input name=attributes><input name=poster></form>
        <div id=host><img src=/slotted.jpg></div>
        <iframe src=http://ads.example/slot></iframe><iframe src=/hidden hidden></iframe>
        <script src=/old.js></script>
        <script>{SHOW}
        host.attachShadow({{mode: 'open'}}).innerHTML =
         '<a href=/leaf><img src=/shadow.jpg></a><slot></slot>';
        setTimeout(() => show('/late.jpg'), 700);
        fetch('/api', {{method: 'POST', body: 'page=1'}}).then((reply) => reply.text()).then(show);
        fetch('/film.m3u8'); new Image().src = '/ahead.jpg'; new Image().src = '/count?visit=1';
        history.pushState(null, '', '/routed'); history.replaceState(null, '', '/');
        document.body.append(Object.assign(new Image(20, 20), {{src: '/tiny.jpg'}}));
        </script>""",
        {
            "/look.css": ".tile{height:200px;background:url(/sheet.jpg)} .other{background:url(/no.jpg)}",
            "/api": lambda request: f"/api-{request.body.decode()}.jpg",
            "/old.js": Reply(301, [("Location", "/new.js")]),
            "/new.js": "document.write('<img src=/moved.jpg>')",
            "http://ads.example/slot": "<img src=/ad.jpg>",
            "/hidden": "<img src=/unseen.jpg>",
        },
    )
    names = ["sheet", "slotted", "shadow", "late", "api-page=1", "ahead", "moved"]
    assert seen.images == {f"/{name}.jpg" for name in names} | {"/film.m3u8"}
    assert {"http://site.test/leaf", "http://site.test/routed"} <= set(seen.page.links)
    assert (
        '<a href="http://site.test/leaf"><img src="http://site.test/shadow.jpg"></a>' in seen.result.page.html
    )
    [frame] = seen.result.frames
    assert (frame.url.href, "http://ads.example/ad.jpg" in frame.html) == ("http://ads.example/slot", True)
    assert not [request for request in seen.asked if "jpg" in request or "count" in request]
    assert seen.result.complete


def test_an_endless_list_is_scrolled_and_keeps_the_rows_that_it_dropped(render):
    seen = render(
        """<div id=box style='height:600px;overflow:auto'>
        <div style='height:4000px'><div id=rows></div></div></div>
        <script>(box.onscroll = async () => {
          const name = await (await fetch(`/row?${Math.floor(box.scrollTop / 600)}`)).text();
          rows.innerHTML = `<a href=/${name}><img src=/media/${name}></a>`;
        })()</script>""",
        {"/row": lambda request: "row" + request.url.path[-1]},
    )
    assert seen.images == {f"/media/row{row}" for row in range(6)}
    assert "http://site.test/row2" in seen.page.links


def test_blobs_and_canvases_come_with_their_pixels(render):
    seen = render(
        """<img id=shown><canvas id=drawn width=300 height=300></canvas><script>
        fetch('/secret').then((reply) => reply.blob()).then(async (blob) => {
          shown.src = URL.createObjectURL(blob);
          drawn.getContext('2d').drawImage(await createImageBitmap(blob), 0, 0, 300, 300);
        })</script>""",
        {"/secret": Reply(200, [], saved(photo(), "JPEG"))},
    )
    pictures = [Image.open(io.BytesIO(found.data)) for found in seen.page.images]
    assert [picture.size for picture in pictures] == [(512, 512), (300, 300)]
    assert all(picture.entropy() > 5 for picture in pictures)


def test_the_views_of_a_hash_router_count_as_the_page(render):
    seen = render(
        """<a href=#/albums>Albums</a> <a href=#/logout>Bye</a><main id=view></main><script>
        onhashchange = () => view.innerHTML = `<a href=#/albums/7><img src=${location.hash.slice(1)}.jpg></a>`
        </script>"""
    )
    assert seen.images == {"/albums.jpg", "/albums/7.jpg"}


def test_a_cookie_wall_and_an_age_form_are_passed_and_their_cookies_kept(render):
    def home(request):
        cookies = set(request.headers["Cookie"].split("; "))
        assert request.headers.get("User-Agent") is None  # the fetcher sets its own
        return "<img src=/inside.jpg>" if cookies == {"earlier=1", "consent=1", "adult=yes"} else "no"

    cookies = httpx.Cookies()
    cookies.set("earlier", "1", "site.test")
    seen = render(
        f"""<form id=gate hidden method=post action=/enter><h1>Nur für Erwachsene</h1>
        <button name=adult value=no>Ich bin unter 18</button>
        <button name=adult value=yes>Ich bin 18</button></form>
        {OVERLAY}Wir verwenden Cookies.
         <span style=cursor:pointer id=accept>Alle akzeptieren</span></div><script>
        accept.onclick = () => {{ document.cookie = 'consent=1';
         accept.parentNode.remove(); gate.hidden = false }}
        </script>""",
        {
            "/enter": lambda request: Reply(
                303, [("Location", "/home"), ("Set-Cookie", request.body.decode())]
            ),
            "/home": home,
        },
        cookies=cookies,
    )
    assert (seen.images, seen.result.page.url.path) == ({"/inside.jpg"}, "/home")
    assert seen.result.pressed == {Button.AGE, Button.COOKIES}
    assert dict(cookies) == {"earlier": "1", "consent": "1", "adult": "yes"}


def test_nothing_is_pressed_that_asks_for_more_than_a_yes(render):
    forms = [
        "<select name=year><option>1990</select>",
        "<input type=date name=born>",
        "<input type=password name=secret>",
        "<div class=g-recaptcha style=height:70px></div>",
    ]
    seen = render(
        "".join(f"<form method=post>Are you 18?{form}<button>Enter</button></form>" for form in forms)
        + """<a href=http://other.example/>I am 18</a><iframe src=http://ads.example/></iframe>
        <script src=http://captcha.example/recaptcha/api.js></script><script>
        fetch('/item', {method: 'DELETE'});
        navigator.sendBeacon('/beacon'); document.forms[0].submit()</script>""",
        {"http://ads.example/": "<button onclick=fetch('/click')>I am 18</button>"},
    )
    assert (set(seen.asked) - {"GET http://ads.example/"}, seen.result.pressed) == (set(), set())


def test_a_confirm_box_about_age_is_answered_and_no_other(render):
    seen = render(
        f"""<body><script>{SHOW} confirm('Are you over 18?') && show('/in.jpg');
        confirm('Delete everything?') && show('/no.jpg'); prompt('Your age?') && show('/no.jpg')</script>"""
    )
    assert (seen.images, seen.result.pressed) == ({"/in.jpg"}, {Button.AGE})


def test_a_script_redirect_is_followed_within_the_site_and_only_named_beyond_it(render):
    seen = render(
        "<script>location = '/next'</script>",
        {"/next": "<script>location = 'http://other.example/door'</script>"},
    )
    assert (seen.result.page.url.path, seen.result.redirect.href) == ("/next", "http://other.example/door")
    assert seen.asked == ["GET /next"]


@pytest.mark.parametrize(("api", "complete"), [("/refused", False), ("http://ads.example/refused", True)])
def test_a_refused_request_of_the_sites_own_means_that_something_was_not_seen(render, api, complete):
    assert render(f"<script>fetch('{api}')</script>", site="refusing").result.complete is complete


def test_a_site_fetches_its_scripts_once_and_shares_nothing_with_another(render):
    files = {
        "/app.js": f"{SHOW} localStorage.n = +(localStorage.n ?? 0) + 1; show(`/${{localStorage.n}}.jpg`)"
    }
    seen = [render("<body><script src=/app.js></script>", files, site=site) for site in "aab"]
    assert [(one.images, one.asked) for one in seen] == [
        ({"/1.jpg"}, ["GET /app.js"]),
        ({"/2.jpg"}, []),
        ({"/1.jpg"}, ["GET /app.js"]),
    ]


def test_the_browser_does_not_pose_as_a_person(render):
    seen = render(
        """<script>const body = JSON.stringify([navigator.userAgent, navigator.webdriver]);
        fetch('/who', {method: 'POST', body})</script>"""
    )
    assert json.loads(seen.requests[0].body) == ["pixsieve/0 (test)", True]
