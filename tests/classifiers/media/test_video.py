import os
import random
import signal

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from classifiers.errors import RefusedImageError
from classifiers.media import sandbox
from classifiers.media.choosing import PacketFacts, choose
from classifiers.media.files import TRANSFER_BYTES, identity, stills_by_ranges, subject_of
from classifiers.results import Refusal
from tests.support.clips import FRAGMENTED, SIZE, clip, film, opened, packets_of, remuxed, sound, title_card
from tests.support.pictures import photo

MAX_PIXELS = 120_000_000
SCENES = [title_card(), *(photo(name).resize(SIZE) for name in ("coffee", "chelsea", "rocket", "astronaut"))]
SCENES += [scene.transpose(Image.Transpose.FLIP_TOP_BOTTOM) for scene in SCENES[1:4]]


def scenes_in(taken):
    def nearest(blob):
        frame = np.asarray(opened(blob), int)
        differences = [np.abs(frame - np.asarray(scene)).mean() for scene in SCENES]
        assert min(differences) < 8
        return int(np.argmin(differences))

    return [nearest(still.blob) for still in taken.stills]


def refusal(blob, max_pixels=MAX_PIXELS):
    with pytest.raises(RefusedImageError) as caught:
        subject_of(blob, max_pixels)
    return caught.value.refused


@pytest.mark.parametrize(
    ("container", "codec", "muxing"),
    [
        *(("mp4", codec, None) for codec in ("h264", "hevc", "vp9", "av1")),
        *(("matroska", codec, None) for codec in ("h264", "hevc", "vp9", "av1")),
        *(("mov", "h264", None), ("mov", "hevc", None), ("webm", "vp9", None), ("webm", "av1", None)),
        *(("mpegts", "h264", None), ("mpegts", "hevc", None), ("avi", "h264", None), ("flv", "h264", None)),
        *(("mp4", "h264", FRAGMENTED), ("webm", "vp9", {"live": "1"})),
    ],
)
def test_each_container_and_codec_gives_eight_frames_with_their_times(container, codec, muxing):
    taken = subject_of(clip(SCENES, container, codec, muxing=muxing), MAX_PIXELS)
    assert scenes_in(taken) == [int(still.place.second) for still in taken.stills] == list(range(8))
    assert taken.gap is None


def test_a_title_card_that_is_the_only_key_frame_hides_nothing():
    scenes = [scene.resize((1280, 720)) for scene in [SCENES[0]] * 3 + [SCENES[4]]]
    blob = clip(scenes, size=(1280, 720), rate=12, key_every=999, sc_threshold="0")
    last = subject_of(blob, MAX_PIXELS).stills[-1]
    assert last.place.second > 3
    assert np.abs(np.asarray(opened(last.blob).resize(SIZE), int) - np.asarray(SCENES[4])).mean() < 8


@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts"])
@pytest.mark.parametrize("key_every", [5, 999])
def test_sound_and_reordered_frames_change_nothing_whether_read_whole_or_by_ranges(container, key_every):
    coding = {"preset": "veryfast", "sc_threshold": "0", "bf": "3", "with_sound": True}
    blob = clip(SCENES, container, rate=5, key_every=key_every, **coding)
    whole = subject_of(blob, MAX_PIXELS)
    assert scenes_in(whole) == list(range(8)) and whole.gap is None
    if container != "mpegts":
        ranged = stills_by_ranges(len(blob), lambda at, count: blob[at : at + count], MAX_PIXELS)
        assert scenes_in(ranged) == list(range(8)) and ranged.gap is None


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_the_track_that_a_browser_plays_is_judged_and_not_a_richer_one_behind_it(container):
    played, decoy = clip([SCENES[4]] * 2, crf="30"), clip([SCENES[1]] * 8, crf="1", key_every=1)
    blob = remuxed([(one, packets_of(one)) for one in (played, decoy)], container)
    assert set(scenes_in(subject_of(blob, MAX_PIXELS))) == {4}


def test_one_wild_timestamp_does_not_draw_all_frames_to_the_start():
    packets = [PacketFacts(second, 1000, True) for second in (*range(100), 10**6)]
    assert {index // 25 for index in choose(packets, 8, 640 * 360)[0]} >= {0, 1, 2, 3}
    assert sum(index < 10 for index in choose(packets, 8, 640 * 360)[0]) <= 1


def test_a_phone_video_is_turned_upright():
    [still, *_] = subject_of(
        clip([SCENES[4].rotate(-90, expand=True)], size=(240, 320), rotation=90), 10**6
    ).stills
    assert np.abs(np.asarray(opened(still.blob), int) - np.asarray(SCENES[4])).mean() < 8


def test_a_video_cut_in_half_shows_what_is_there_and_has_a_gap():
    blob = clip(SCENES, "matroska")
    taken = subject_of(blob[: len(blob) // 2], MAX_PIXELS)
    assert {0, 1, 2} <= set(scenes_in(taken))
    assert taken.gap.reason == Refusal.CORRUPT_VIDEO


def test_sound_alone_and_a_lost_index_and_huge_frames_each_have_their_reason():
    assert refusal(sound()).reason == Refusal.NO_PICTURES
    assert refusal(clip(SCENES)[:50_000]).reason == Refusal.CORRUPT_VIDEO
    assert refusal(clip(SCENES[:1]), max_pixels=10_000).reason == Refusal.TOO_MANY_PIXELS


@pytest.mark.parametrize(
    ("container", "muxing", "least"),
    [
        ("mp4", None, 8),
        ("matroska", None, 8),
        ("mp4", {"movflags": "frag_keyframe+empty_moov"}, 7),
        ("mp4", FRAGMENTED, 7),
        ("matroska", {"live": "1"}, 7),
        ("mpegts", None, 4),
    ],
    ids=[
        "index at the end",
        "cues",
        "fragments with a table",
        "bare fragments",
        "no cues",
        "transport stream",
    ],
)
def test_a_long_video_is_sampled_from_end_to_end_within_the_budget(container, muxing, least):
    video, reads = film(SCENES, 40 * 2**20, container, muxing, seconds=80), []

    def read(offset, count):
        reads.append(count)
        return video.read_at(offset, count)

    taken = stills_by_ranges(video.size, read, MAX_PIXELS)
    assert scenes_in(taken) == [int(still.place.second // 10) for still in taken.stills]
    assert len(set(scenes_in(taken))) >= least and taken.gap is None
    assert sum(reads) <= TRANSFER_BYTES


def test_a_long_video_that_is_cut_has_a_gap():
    video = film(SCENES, 40 * 2**20, "matroska", seconds=80)
    assert stills_by_ranges(video.size // 2, video.read_at, MAX_PIXELS).gap


def test_long_videos_that_begin_and_end_alike_do_not_share_an_identity():
    films = [film([SCENES[0], SCENES[n], SCENES[0]], 10 * 2**20, seconds=30) for n in (1, 2, 2)]
    first, second, copy = (identity(stills_by_ranges(one.size, one.read_at, MAX_PIXELS)) for one in films)
    assert first != second == copy


def test_seeded_damage_gives_stills_or_a_refusal_and_nothing_else():
    chance, clips = (
        random.Random(3),
        [clip(SCENES[:3], container) for container in ("mp4", "matroska", "mpegts")],
    )
    for _ in range(24):
        blob = bytearray(chance.choice(clips))
        for _ in range(8):
            blob[chance.choice([1, -1]) * chance.randrange(16, 900)] = chance.randrange(256)
        try:
            subject_of(bytes(blob), MAX_PIXELS)
        except RefusedImageError as error:
            assert error.refused.detail


def decoders():
    return [child for child in psutil.Process().children() if sandbox.VIDEO_READER in child.cmdline()]


@pytest.mark.parametrize("mishap", [signal.SIGSEGV, signal.SIGSTOP])
def test_a_decoder_that_crashes_or_stalls_fails_its_file_alone(mishap, monkeypatch):
    blob = clip(SCENES)

    def read(offset, count):
        monkeypatch.setattr(sandbox, "STALL_SECONDS", 0.2)
        for decoder in decoders():
            decoder.send_signal(mishap)
        return blob[offset : offset + count]

    with monkeypatch.context() as monkeypatch, pytest.raises(RefusedImageError, match="its decoder ended"):
        stills_by_ranges(len(blob), read, MAX_PIXELS)
    for decoder in decoders():
        decoder.kill()
        decoder.wait()
    assert scenes_in(subject_of(blob, MAX_PIXELS)) == list(range(8))


def test_a_decoder_that_is_killed_halfway_leaves_no_partial_result_to_be_stored(monkeypatch):
    receive = sandbox.wire.receive

    def killed_after_a_still(pipe):
        message = receive(pipe)
        if "still" in message[0]:
            for decoder in decoders():
                decoder.kill()
        return message

    monkeypatch.setattr(sandbox.wire, "receive", killed_after_a_still)
    assert refusal(clip(SCENES)).reason == Refusal.TOO_COSTLY


@pytest.mark.skipif(not psutil.LINUX, reason="reads another process's limits")
def test_a_decoder_can_open_nothing_write_nothing_and_holds_no_secret():
    subject_of(clip(SCENES[:1]), MAX_PIXELS)
    decoder = decoders()[0]
    for limit in (psutil.RLIMIT_NOFILE, psutil.RLIMIT_FSIZE, psutil.RLIMIT_CORE):
        assert decoder.rlimit(limit) == (0, 0)
    assert decoder.rlimit(psutil.RLIMIT_DATA) == (sandbox.MEMORY_BYTES,) * 2
    assert not decoder.net_connections()
    assert "AWS_EC2_METADATA_DISABLED" in os.environ.keys() - decoder.environ().keys()


def test_a_file_that_names_other_files_leads_nowhere(tmp_path):
    (tmp_path / "clip.ts").write_bytes(clip(SCENES[:1], "mpegts"))
    script = f"ffconcat version 1.0\nfile '{tmp_path}/clip.ts'\n".encode()
    assert subject_of(script, MAX_PIXELS) == script
    playlist = f"#EXTM3U\n#EXTINF:1,\nfile://{tmp_path}/clip.ts\n#EXT-X-ENDLIST\n".encode()
    assert refusal(playlist).reason == Refusal.VIDEO


@given(
    st.lists(st.tuples(st.integers(1, 50_000), st.booleans()), min_size=1, max_size=200), st.integers(1, 8)
)
def test_the_chosen_frames_are_few_and_include_every_key_frame_that_there_is_room_for(coded, count):
    packets = [PacketFacts(index / 25, size, key or not index) for index, (size, key) in enumerate(coded)]
    chosen, _ = choose(packets, count, 640 * 360)
    keys = {index for index, packet in enumerate(packets) if packet.key}
    assert 1 <= len(chosen) <= count
    assert len(chosen) == count or keys <= set(chosen)
