"""Images are scaled to fit, and a refusal costs as few of them as it can."""

from base64 import b64decode, b64encode
from io import BytesIO

import pytest
from PIL import Image

from ethos.history.entries import Filled, newest
from ethos.providers.request import RejectedError
from ethos.tools.images import IMAGE_BYTES, fit_image
from tests.conversations import does, extends, resume
from tests.harness import APIS
from tests.server import call, fail, say


def picture(size, mode="RGB", format="PNG"):
    Image.new(mode, size).save(out := BytesIO(), format)
    return out.getvalue()


def pictures(ethos, count):
    """Files named 0, 1 and so on. Returns how each looks in a request."""
    files = [picture((10 + number * 40, 10)) for number in range(count)]
    for number, data in enumerate(files):
        (ethos.workspace / str(number)).write_bytes(data)
    return [b64encode(data) for data in files]


@pytest.mark.parametrize(("mode", "format"), [("RGBA", "PNG"), ("I;16", "PNG"), ("CMYK", "JPEG"), ("P", "GIF")])
def test_a_large_image_is_scaled_and_a_small_one_is_not_touched(mode, format):
    image, change = fit_image(picture((9000, 90), mode, format))
    assert Image.open(BytesIO(b64decode(image.base64))).size == (2000, 20) and "9000x90" in change
    assert b64decode(fit_image(small := picture((90, 90), mode, format))[0].base64) == small


def test_a_heavy_image_is_made_lighter():
    Image.merge("RGB", [Image.effect_noise((1200, 1200), 90) for _ in "RGB"]).save(
        out := BytesIO(), "PNG", compress_level=0
    )
    assert out.tell() > IMAGE_BYTES > len(fit_image(out.getvalue())[0].base64)


@pytest.mark.parametrize("api", APIS)
def test_one_refused_image_does_not_cost_the_others(ethos, api):
    sent, server = pictures(ethos, 4), ethos.server
    session = ethos.session(model=f"{api}/m")
    server.script(does("read_file", path="0"), say("Seen.", reasoning=True))
    session.send()
    before = server.requests[-1]
    server.script(say(calls=[call("read_file", path=name) for name in "123"], reasoning=True))
    server.respond = lambda request: fail(400, "Could not process image") if sent[2] in request.raw else "ok"
    assert session.send() == "ok"
    assert [image in server.requests[-1].raw for image in sent] == [True, True, False, True]
    assert extends(server.requests[-1], before)


@pytest.mark.parametrize("api", APIS)
def test_a_413_leaves_out_the_oldest_images_for_good_and_keeps_the_window(ethos, api):
    sent, server = pictures(ethos, 4), ethos.server
    session = ethos.session(model=f"{api}/m")
    server.script(*(does("read_file", path=name) for name in "0123"), fail(413, "Too large"), say("ok", reasoning=True))
    assert session.send() == "ok"
    before = server.requests[-1]
    assert [image in before.raw for image in sent] == [False, False, True, True]
    assert newest(session.log.live, Filled).window is None and "Compacting" not in session.said
    resume(ethos, session).send()
    assert extends(server.requests[-1], before)


def test_images_come_back_if_they_were_not_the_trouble(ethos):
    (sent,), server = pictures(ethos, 1), ethos.server
    session = ethos.session()
    server.script(does("read_file", path="0"), "Seen.", *[fail(400, "Could not process image")] * 2)
    session.send()
    with pytest.raises(RejectedError):
        session.send()
    session.send()
    assert sent in server.requests[-1].raw
