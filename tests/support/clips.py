"""Videos and PDFs for tests, made from pictures when they are needed."""

import io
import os
import struct
import zlib
from contextlib import ExitStack
from fractions import Fraction

import av
import numpy as np
from PIL import Image, ImageDraw

from tests.support.pictures import saved

os.environ["SVT_LOG"] = "0"

SIZE = (320, 240)
ENCODERS = {
    "h264": ("libx264", {"preset": "ultrafast", "crf": "20"}),
    "hevc": ("libx265", {"preset": "ultrafast", "x265-params": "log-level=none:pools=none:frame-threads=1"}),
    "vp9": ("libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "crf": "20", "b": "0"}),
    "av1": ("libsvtav1", {"preset": "12", "crf": "25", "svtav1-params": "lp=1"}),
}
FRAGMENTED = {"movflags": "frag_keyframe+empty_moov+skip_trailer"}


def title_card(size=SIZE):
    card = Image.new("RGB", size, "navy")
    ImageDraw.Draw(card).text((20, 20), "A film", "white", font_size=30)
    return card


def opened(blob):
    return Image.open(io.BytesIO(blob)).convert("RGB")


def clip(scenes, container="mp4", codec="h264", *, rate=2, key_every=2, size=SIZE, muxing=None, **coding):
    """Each scene lasts a second."""
    file = io.BytesIO()
    encoder, options = ENCODERS[codec]
    rotation, with_sound = coding.pop("rotation", 0), coding.pop("with_sound", False)
    with av.open(file, "w", container, options=muxing or {}) as output:
        stream = output.add_stream(encoder, rate, {**options, "g": str(key_every), **coding})
        coder = stream.codec_context
        coder.width, coder.height, coder.pix_fmt, coder.thread_count = *size, "yuv420p", 1
        if rotation:
            stream.set_display_rotation(rotation)
        if with_sound:
            _add_silence(output, len(scenes))
        for number, scene in enumerate(scenes):
            frame = av.VideoFrame.from_image(scene.resize(size)).reformat(format="yuv420p")
            for tick in range(rate):
                frame.pts = number * rate + tick
                output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return file.getvalue()


class Sparse:
    """A huge file that is mostly zeros, and takes no room."""

    def __init__(self):
        self.parts, self.size, self._at = [], 0, 0

    def write(self, data):
        data = bytes(data)
        if data.count(0) < len(data) or self._at < self.size:
            self.parts.append((self._at, data if self._at < self.size else data.rstrip(b"\0")))
        self._at += len(data)
        self.size = max(self.size, self._at)
        return len(data)

    def seek(self, offset, whence=0):
        self._at = offset + (0, self._at, self.size)[whence]
        return self._at

    def tell(self):
        return self._at

    def read_at(self, offset, count):
        window = bytearray(max(0, min(count, self.size - offset)))
        for start, data in self.parts:
            low, high = max(start, offset), min(start + len(data), offset + len(window))
            if low < high:
                window[low - offset : high - offset] = data[low - start : high - start]
        return bytes(window)

    def save(self, path):
        with path.open("wb") as file:
            file.truncate(self.size)
            for start, data in self.parts:
                file.seek(start)
                file.write(data)


def film(scenes, size, container="mp4", muxing=None, seconds=1000):
    """About `size` bytes: each second has a key frame, and a frame that is swollen with a filler unit."""
    sparse = Sparse()
    filler = size // seconds
    padding = struct.pack(">IB", filler, 12) + b"\x80" + bytes(filler - 2)
    with (
        av.open(io.BytesIO(clip(scenes))) as source,
        av.open(sparse, "w", container, options=muxing or {}) as out,
    ):
        stream = out.add_stream_from_template(source.streams.video[0])
        packets = [bytes(packet) for packet in source.demux() if packet.size]
        for tick in range(2 * seconds):
            data = packets[2 * (tick * len(scenes) // (2 * seconds)) + tick % 2]
            packet = av.Packet(data + padding if tick % 2 else data)
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, 2), tick % 2 == 0
            packet.pts, packet.dts, packet.duration = tick, tick, 1
            out.mux(packet)
    return sparse


def remuxed(tracks, container="matroska"):
    """Each track is a clip, which gives the header, and what to put in place of its (data, is key) pairs."""
    with av.open(file := io.BytesIO(), "w", container) as out, ExitStack() as stack:
        sources = [stack.enter_context(av.open(io.BytesIO(blob))) for blob, _ in tracks]
        streams = [out.add_stream_from_template(one.streams.video[0], opaque=True) for one in sources]
        for stream, (_, packets) in zip(streams, tracks, strict=True):
            for tick, (data, is_key) in enumerate(packets):
                packet = av.Packet(data)
                packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, 2), is_key
                packet.pts, packet.dts, packet.duration = tick, tick, 1
                out.mux(packet)
    return file.getvalue()


def packets_of(blob):
    with av.open(io.BytesIO(blob)) as source:
        return [(bytes(packet), packet.is_keyframe) for packet in source.demux() if packet.size]


def swelling_clip(*, small_start):
    """Its frames say that they are 16384x16384. With a `small_start`, only those after the first do."""
    small = clip([title_card()], "webm", "vp9")
    key = packets_of(small)[0][0]
    # A VP9 key frame gives its width and height, each less one, in 16 bits from its 37th bit on.
    header = int.from_bytes(key[:9]) & ~(2**32 - 1 << 4) | (16383 << 16 | 16383) << 4
    huge = [(header.to_bytes(9) + key[9:], True)] * 8
    return remuxed([(small, [(key, True)] * small_start + huge)])


def slow_clip():
    """It starts small, so its frames seem cheap. Then come 12,000 of 4096x2304 that each need the last."""
    small = clip([title_card()], "webm", "vp9")
    key, (step, _) = packets_of(clip([title_card()], "webm", "vp9", size=(4096, 2304)))
    like_a_cut = step + bytes(len(key[0]))
    steps = [(step if number % 500 else like_a_cut, False) for number in range(12_000)]
    return remuxed([(small, [packets_of(small)[0], key, *steps])])


def pdf(pages):
    """Each page is a picture, shown small under a text, or None for the text alone."""
    text = (
        b"BT /F 11 Tf 50 800 Td 13 TL "
        + b"(The minutes of the meeting were read and agreed.) ' " * 25
        + b"ET "
    )
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b""]
    kids = []
    for picture in pages:
        shown = b""
        if picture:
            head = (
                b"/Subtype/Image/Width %d/Height %d/ColorSpace/DeviceRGB/BitsPerComponent 8/Filter/DCTDecode"
            )
            objects.append(pdf_stream(saved(picture, "JPEG", quality=90), head % picture.size))
            shown = b"/XObject<</P %d 0 R>>" % len(objects)
        objects.append(pdf_stream(text + (b"200 0 0 150 300 100 cm /P Do" if picture else b"")))
        objects.append(pdf_page(len(objects), shown))
        kids.append(b"%d 0 R" % len(objects))
    objects[1] = b"<</Type/Pages/Count %d/Kids[%b]>>" % (len(kids), b" ".join(kids))
    return pdf_file(objects)


def pdf_stream(data, entries=b""):
    return b"<<%b/Length %d>>stream\n%b\nendstream" % (entries, len(data), data)


def pdf_page(contents, resources=b""):
    font = b"/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>"
    page = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents %d 0 R/Resources<<%b%b>>>>"
    return page % (contents, font, resources)


def pdf_file(objects, trailer=b""):
    file, table = b"%PDF-1.7\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, start=1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    ending = b"trailer<</Size %d/Root 1 0 R%b>>\nstartxref\n%d\n%%%%EOF\n"
    return file + table + ending % (len(objects) + 1, trailer, len(file))


def endless_pdf():
    """Each form draws the next one ten times, nine deep."""
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"<</Type/Pages/Count 1/Kids[3 0 R]>>"]
    objects += [pdf_page(4, b"/XObject<</X 5 0 R>>"), pdf_stream(b"/X Do")]
    for number in range(6, 15):
        form = b"/Subtype/Form/BBox[0 0 595 842]/Resources<</XObject<</X %d 0 R>>>>" % number
        objects.append(pdf_stream(b"/X Do " * 10, form))
    return pdf_file([*objects, pdf_stream(b"0 0 500 500 re f", b"/Subtype/Form/BBox[0 0 595 842]")])


def slow_pdf():
    """It needs little memory, and paints the whole page through a veil 200,000 times."""
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"<</Type/Pages/Count 1/Kids[3 0 R]>>"]
    objects.append(pdf_page(4, b"/ExtGState<</V<</ca 0.5/BM/Hue>>>>"))
    painting = zlib.compress(b"/V gs " + b"0 0 m 595 9 l 590 842 l 5 830 l f " * 200_000)
    return pdf_file([*objects, pdf_stream(painting, b"/Filter/FlateDecode")])


def sound():
    file = io.BytesIO()
    with av.open(file, "w", "mp4") as output:
        _add_silence(output, 1)
    return file.getvalue()


def _add_silence(output, seconds):
    stream = output.add_stream("aac", 8000, layout="mono")
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds), np.float32), "fltp", "mono")
    frame.sample_rate, frame.pts = 8000, 0
    output.mux([*stream.encode(frame), *stream.encode()])
