"""Picture files with every kind of metadata, and seeded damage to that metadata and to their ends."""

import base64
import re
import struct
import zlib

import pillow_jxl  # noqa: F401 (registers the format)
from PIL import Image, ImageCms, PngImagePlugin

from tests.support.pictures import photo, saved

XMP = b"<x:xmpmeta xmlns:x='adobe:ns:meta/'>" + b"METADATA" * 8 + b"</x:xmpmeta>"
ICC = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
_METADATA = re.compile(
    rb"JFIF|Exif|eXIf|EXIF|ICC_PROFILE|iCCP|ICCP|acsp|tEXt|zTXt|iTXt|pHYs|XMP |http://ns\.adobe|<x:xmpmeta"
    rb"|METADATA|NETSCAPE|MM\0\*|II\*\0"
)
_SHOWN = """async (files) => {
  const pixels = async (file) => {
    const image = new Image();
    image.src = "data:image/png;base64," + file;
    if (!await new Promise((done) => { image.onload = () => done(true); image.onerror = () => done(false); }))
      return null;
    const pen = new OffscreenCanvas(image.width, image.height).getContext("2d", {willReadFrequently: true});
    pen.drawImage(image, 0, 0);
    return pen.getImageData(0, 0, image.width, image.height).data;
  };
  const shares = [];
  for (const [file, intact] of files) {
    const data = await pixels(file), meant = await pixels(intact);
    let drawn = 0;
    for (let at = 0; data && meant && at < data.length; at += 4)
      drawn += [0, 1, 2, 3].every((channel) => Math.abs(data[at + channel] - meant[at + channel]) <= 40);
    shares.push(drawn && 4 * drawn / data.length);
  }
  return shares;
}"""


def shown_shares(browser, pairs):
    """For each damaged file and its original: the share of pixels that Chromium draws alike for both."""
    page = browser.new_page()
    try:
        return page.evaluate(_SHOWN, [[base64.b64encode(file).decode() for file in pair] for pair in pairs])
    finally:
        page.close()


def png_chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def with_chunk(png, chunk):
    """Right after the header."""
    return png[:33] + chunk + png[33:]


def animation(image, format, frames=4, **options):
    rest = [image.rotate(3 * turn, fillcolor="grey") for turn in range(1, frames)]
    return saved(image, format, save_all=True, append_images=rest, duration=100, **options)


def samples():
    """One file of each kind that browsers show, by name."""
    image = photo().resize((96, 96))
    exif = Image.Exif()
    exif.update({0x0112: 1, 0x010E: "METADATA" * 4})
    tagged = {"exif": exif.tobytes(), "icc_profile": ICC, "xmp": XMP}
    text = PngImagePlugin.PngInfo()
    text.add_text("Comment", "METADATA" * 4)
    text.add_text("Title", "a title " * 9, zip=True)
    text.add_itxt("XML:com.adobe.xmp", XMP.decode())
    png = {"exif": exif.tobytes(), "icc_profile": ICC, "pnginfo": text, "dpi": (72, 72)}
    return {
        "JPEG": saved(image, "JPEG", comment="METADATA" * 4, **tagged),
        "progressive JPEG": saved(image, "JPEG", progressive=True, **tagged),
        "JPEG with restarts": saved(image, "JPEG", restart_marker_rows=1, **tagged),
        "CMYK JPEG": saved(image.convert("CMYK"), "JPEG", xmp=XMP),
        "PNG": saved(image, "PNG", **png),
        "palette PNG": saved(image.convert("P"), "PNG", **png),
        "animated PNG": animation(image, "PNG", **png),
        "GIF": saved(image, "GIF", comment="METADATA" * 4),
        "animated GIF": animation(image, "GIF", comment="METADATA" * 4, loop=0),
        "WebP": saved(image, "WEBP", **tagged),
        "plain WebP": saved(image, "WEBP"),
        "lossless WebP": saved(image, "WEBP", lossless=True, **tagged),
        "animated WebP": animation(image, "WEBP", **tagged),
        "AVIF": saved(image, "AVIF", **tagged),
        "animated AVIF": animation(image, "AVIF", **tagged),
        "BMP": saved(image.resize((95, 96)), "BMP"),
        "ICO": saved(image, "ICO", sizes=[(32, 32), (96, 96)]),
        "bitmap ICO": saved(image, "ICO", sizes=[(32, 32), (96, 96)], bitmap_format="bmp"),
        "JPEG XL": saved(image, "JXL", exif=exif.tobytes(), xmp=XMP),
    }


def damaged(blob, chance):
    """A description, and the file with one fault at its end or in its metadata."""
    count = chance.choice([1, 1, 2, 3, 4, 8, 12, 16, 20, 40, 100])
    places = [found.start() for found in _METADATA.finditer(blob)]
    fault = chance.choice(["cut", "junk", "zeros", "overwritten", *(["metadata"] * 4 if places else [])])
    if fault == "metadata":
        at = min(chance.choice(places) + chance.randrange(-4, 24), len(blob) - 1)
        noise = chance.randbytes(chance.choice([1, 1, 2, 4]))
        return f"{noise.hex()} at {at}", blob[:at] + noise + blob[at + len(noise) :]
    endings = {
        "cut": blob[:-count],
        "junk": blob + chance.randbytes(count),
        "zeros": blob[:-count] + bytes(count),
        "overwritten": blob[:-count] + chance.randbytes(count),
    }
    return f"{fault} {count}", endings[fault]
