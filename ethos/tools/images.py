"""Making an image one that every API takes."""

import re
import warnings
from binascii import b2a_base64
from io import BytesIO

from ethos.history.messages import Image

IMAGE_BYTES = 3_750_000  # 5 MB in base64, the most that every API takes.
IMAGE_PIXELS = 2000  # A side. Anthropic takes no more once a request has over 20 images.
SOURCE_BYTES = 64_000_000  # The most that is read in order to scale it.

_IMAGE = rb"(?s)(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)"


def image_type(start: bytes) -> str:
    """The media type by the first bytes, since an API refuses an image whose type is misnamed. Else ""."""
    found = re.match(_IMAGE, start)
    return f"image/{found.lastgroup}" if found else ""


def fit_image(data: bytes) -> tuple[Image, str] | None:
    """The image, and words for any change of size. None if it is no image, or is too large and cannot be scaled."""
    if not image_type(data):
        return None
    from PIL.Image import DecompressionBombError  # noqa: PLC0415 - Slow, and few conversations have an image.

    try:
        data, note = _scaled(data)
    except DecompressionBombError:
        return None
    except OSError, ValueError, SyntaxError, EOFError:
        note = ""  # The server may yet read what Pillow cannot.
    if len(data) > IMAGE_BYTES:
        return None
    return Image(image_type(data), b2a_base64(data, newline=False).decode()), note


def _scaled(data: bytes) -> tuple[bytes, str]:
    from PIL import Image as Pillow  # noqa: PLC0415
    from PIL import ImageOps  # noqa: PLC0415

    with warnings.catch_warnings(action="ignore"):  # They would be printed over the conversation.
        picture: Pillow.Image = Pillow.open(BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP"))
        width, height = picture.size
        if max(width, height) <= IMAGE_PIXELS and len(data) <= IMAGE_BYTES:
            return data, ""
        photo = image_type(data) == "image/jpeg"
        if picture.mode not in ("RGB", "RGBA", "L"):  # A palette would be scaled without smoothing.
            picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
        picture.thumbnail((IMAGE_PIXELS, IMAGE_PIXELS))
        picture = ImageOps.exif_transpose(picture)
    if not photo:  # PNG keeps the text of a screenshot sharp.
        picture.save(out := BytesIO(), "PNG", compress_level=3)
    if photo or out.tell() > IMAGE_BYTES:
        flat = Pillow.new("RGB", picture.size, "white")
        flat.paste(picture, mask=picture if picture.mode == "RGBA" else None)
        flat.save(out := BytesIO(), "JPEG", quality=85)
    resized = max(width, height) > IMAGE_PIXELS
    return out.getvalue(), f"scaled from {width}x{height} to {picture.width}x{picture.height}" if resized else ""
