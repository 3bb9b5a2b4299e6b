import gzip
import os
import shutil
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scheduler.watch import log_files
from scheduler.watch.log_files import LogFile, first_position


class Rotated:
    """A log, its writer and logrotate. Each step has a time of its own, however coarse the file system's."""

    def __init__(self, folder, dated):
        self.path, self.dated = folder / "dns.log", dated
        self.written, self.old, self.half = [], [], b""
        self.time = time.time() + 10
        self.writer = self.path.open("ab", buffering=0)

    def write(self, count, cut=False):
        lines = [f"line {len(self.written) + n} {'x' * (n % 7 * 9)}\n".encode() for n in range(count)]
        self.written += lines
        data = self.half + b"".join(lines)
        self.half = data[-4:] if cut else b""
        if data := data[: len(data) - len(self.half)]:
            self.writer.write(data)
            self.time += 1
            os.utime(self.writer.fileno(), (self.time, self.time))

    def rotate(self, copy, compress, late):
        self.write(0)
        for place, path in enumerate(self.old):
            suffix = ".gz" * (path.suffix == ".gz")
            self.old[place] = path.rename(f"{self._name(place, len(self.old) + 1)}{suffix}")
        self.old.append(self._name(len(self.old), len(self.old) + 1))
        if copy:
            shutil.copy2(self.path, self.old[-1])
            os.truncate(self.path, 0)
        else:
            self.path.rename(self.old[-1])
            self.path.touch()
            self.write(late)
            self.writer.close()
            self.writer = self.path.open("ab", buffering=0)
        if compress:
            plain, self.old[-1] = self.old[-1], self.old[-1].with_name(f"{self.old[-1].name}.gz")
            self.old[-1].write_bytes(gzip.compress(plain.read_bytes()))
            shutil.copystat(plain, self.old[-1])
            plain.unlink()

    def _name(self, place, count):
        return self.path.with_name(
            f"dns.log-{20270101 + place}" if self.dated else f"dns.log.{count - place}"
        )


def drain(file):
    data = b""
    while True:
        chunk = file.read()
        data += chunk.data
        if chunk.is_last:
            return data


STEPS = st.one_of(
    st.tuples(st.just("write"), st.integers(1, 40), st.booleans()),
    st.tuples(st.just("rotate"), st.booleans(), st.booleans(), st.integers(0, 2)),
    st.tuples(st.sampled_from(["read", "drain", "restart"])),
)


@settings(max_examples=300)
@given(steps=st.lists(STEPS, max_size=25), dated=st.booleans())
def test_every_line_is_read_once_and_in_order_through_any_rotations_and_restarts(
    tmp_path_factory, steps, dated
):
    log = Rotated(tmp_path_factory.mktemp("logs"), dated)
    os.utime(log.path, (0, 0))
    file, seen = LogFile(log.path, first_position()), b""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(log_files, "CHUNK_BYTES", 300)
        patch.setattr(log_files, "MARK_BYTES", 50)
        for step, *values in steps:
            if step == "restart":
                file.close()
                file = LogFile(log.path, file.position)
                file.context()
            elif step in ("read", "drain"):
                seen += file.read().data if step == "read" else drain(file)
            else:
                getattr(log, step)(*values)
        log.write(1)
        seen += drain(file)
    file.close(), log.writer.close()
    assert seen == b"".join(log.written)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "dns.log"


def test_a_first_start_reads_the_log_from_its_top_and_leaves_older_files_alone(log):
    log.with_name("dns.log.1").write_text("yesterday\n")
    log.write_text("today\n")
    assert drain(LogFile(log, first_position())) == b"today\n"


def test_a_log_that_is_not_there_yet_is_a_problem_until_it_comes(log):
    file = LogFile(log, first_position())
    with pytest.raises(FileNotFoundError):
        file.read()
    log.write_text("first\n")
    assert drain(file) == b"first\n"


def test_a_log_that_is_emptied_and_has_outgrown_the_position_is_read_from_its_top(log):
    log.write_text("one\n")
    drain(file := LogFile(log, first_position()))
    log.write_text("a longer line\n")
    assert drain(file) == b"a longer line\n"


def test_lines_read_between_the_copy_and_the_truncation_do_not_bring_the_copy_back(log):
    log.write_text("one\n" * 1000 + "two\n")
    drain(file := LogFile(log, first_position()))
    log.with_name("dns.log.1").write_text("one\n" * 1000)
    os.utime(log.with_name("dns.log.1"), (time.time() + 1,) * 2)
    log.write_text("three\n")
    assert drain(file) == b"three\n"


def test_the_rest_of_a_log_that_was_moved_to_another_folder_is_read(log, tmp_path_factory):
    with log.open("w", buffering=1) as writer:
        writer.write("one\n")
        drain(file := LogFile(log, first_position()))
        log.rename(tmp_path_factory.mktemp("archive") / "old.log")
        writer.write("two\n")
    log.write_text("three\n")
    assert drain(file) == b"two\nthree\n"


def test_a_writer_that_keeps_its_offset_after_a_truncation_loses_no_line(log):
    with log.open("wb", buffering=0) as writer:
        file, seen = LogFile(log, first_position()), b""
        for number in range(4):
            writer.write(b"%d\n" % number * 2000)
            seen += drain(file)
            writer.write(b"late\n")
            shutil.copy(log, log.with_name(f"dns.log-2027010{number}"))
            os.truncate(log, 0)
        seen += drain(file)
    assert seen.replace(b"\0", b"") == b"".join(b"%d\n" % number * 2000 + b"late\n" for number in range(4))


def test_a_line_without_end_does_not_hold_up_those_after_it(log):
    log.write_bytes(b"x" * (2 * log_files.CHUNK_BYTES + 5) + b"\nnext\n")
    assert drain(LogFile(log, first_position())).endswith(b"x\nnext\n")


def test_a_damaged_old_file_gives_what_it_can_and_holds_nothing_up(log, caplog):
    lines = b"".join(b"line %d\n" % number for number in range(50_000))
    log.write_bytes(lines[:7])
    drain(file := LogFile(log, first_position()))
    log.with_name("dns.log.2.gz").write_bytes(gzip.compress(lines)[:-1000])
    log.with_name("dns.log.1").mkdir()
    log.write_text("today\n")
    seen = drain(file)
    assert seen.startswith(lines[7:400_000])
    assert seen.endswith(b"today\n")
    assert len(caplog.messages) == 2


def test_a_link_to_a_log_finds_the_rotated_files_beside_the_log(log, tmp_path_factory):
    (link := tmp_path_factory.mktemp("links") / "current").symlink_to(log)
    log.write_text("one\n")
    drain(file := LogFile(link, first_position()))
    log.with_name("dns.log.1").write_text("one\ntwo\n")
    log.write_text("three\n")
    assert drain(file) == b"two\nthree\n"
