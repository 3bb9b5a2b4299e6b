"""The helper's side of Squid's protocol. tests/pixsieve/test_filters.py puts a real Squid in front of it."""

import random
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE

from tests.support.postgres import Postgres
from tests.support.programs import wait_until
from tests.support.verdicts import set_verdicts, store_of


@contextmanager
def helper(pixsieve):
    with (
        (pixsieve.folder / "log").open("w") as log,
        pixsieve.start("squid-helper", stdin=PIPE, stdout=PIPE, stderr=log, text=True) as process,
    ):

        def blocks(host):
            print(f"7 {host} {host}:443 -", file=process.stdin, flush=True)
            return {"7 OK\n": True, "7 ERR\n": False}[process.stdout.readline()]

        yield blocks


def test_it_answers_each_form_of_request(pixsieve):
    set_verdicts(store_of(pixsieve), "adult", ["site.test", "files.test/bad", "2001:db8::1", "192.0.2.1"])
    answers = {
        "0 site.test http://site.test/ -": "0 OK",
        "12 A.SITE.test. a.site.test:443 -": "12 OK",
        "3 notsite.test http://notsite.test/site.test -": "3 ERR",
        "4 files.test http://files.test/bad/1.jpg -": "4 OK",
        "5 files.test http://files.test/badge.jpg -": "5 ERR",
        "6 files.test files.test:443 -": "6 ERR",
        "7 %5B2001:db8::1%5D http://%5B2001:db8::1%5D/ -": "7 OK",
        "8 0xc0.0.2.1 http://0xc0.0.2.1/ -": "8 OK",
        "9 http://files.test/bad/ -": "9 OK",
        "10 site.test:443 -": "10 OK",
        "11 - - -": "11 ERR",
        f"13 files.test http://files.test/bad{'/' * 200_000} -": "13 OK",
        f"14 {'a.' * 100_000}site.test": "14 OK",
        "site.test http://site.test/ -": "OK",
        "": "ERR",
    }
    done = pixsieve.run("squid-helper", input="".join(f"{line}\n" for line in answers))
    assert done.stdout.splitlines() == list(answers.values())


def test_any_line_gets_one_answer_on_its_own_channel(pixsieve):
    set_verdicts(store_of(pixsieve), "adult", ["site.test", "files.test/bad"])
    chance = random.Random(0)
    pieces = (
        rb"site.test files.test http:// :// / bad . : @ [ ] % %5B %00 \ ? # - 0x 99999999999 xn-- ::1".split()
    )
    pieces += [b" ", b" ", b" files.test http://files.test/", b"\0", b"\r", b"\xff", "é\u2028\u0663".encode()]
    lines = [b"".join(chance.choices(pieces, k=chance.randint(0, 9))) for _ in range(20_000)]
    lines += [chance.randbytes(60).replace(b"\n", b"") for _ in range(2000)] + [b"x" * 2**21, b"site.test"]
    with pixsieve.start("squid-helper", stdin=PIPE, stdout=PIPE, stderr=PIPE) as process:
        out, errors = process.communicate(b"".join(b"%d %s\n" % pair for pair in enumerate(lines)), 200)
    assert (process.returncode, errors) == (0, b"")
    channels, answers = zip(*map(bytes.split, out.splitlines()), strict=True)
    assert list(map(int, channels)) == list(range(len(lines)))
    assert (set(answers), answers[-1]) == ({b"OK", b"ERR"}, b"OK")


def test_it_follows_the_store_and_keeps_its_list_through_an_outage_and_a_restart(new_pixsieve, tmp_path):
    with Postgres() as server:
        pixsieve = new_pixsieve(server.new_database())
        pixsieve.env["PIXSIEVE_CACHE_DIR"] = str(tmp_path)
        set_verdicts(store_of(pixsieve), "adult", ["old.test"])
        with helper(pixsieve) as blocks:
            assert (blocks("old.test"), blocks("new.test")) == (True, False)
            set_verdicts(store_of(pixsieve), "adult", ["new.test"])
            wait_until(lambda: blocks("new.test"))
            server.stop()
            wait_until(lambda: "The last list stays in force" in Path(pixsieve.folder, "log").read_text())
            assert (blocks("new.test"), blocks("fine.test")) == (True, False)
        with helper(pixsieve) as blocks:
            assert (blocks("new.test"), blocks("fine.test")) == (True, False)
            server.start()
            pixsieve.run("allow", "new.test")
            wait_until(lambda: not blocks("new.test"))


def test_with_no_store_it_blocks_nothing_says_so_and_makes_none(pixsieve):
    done = pixsieve.run("squid-helper", input="1 site.test -\n")
    assert (done.stdout, "Nothing is blocked meanwhile" in done.stderr) == ("1 ERR\n", True)
    assert not (pixsieve.folder / "store").exists()
