import os

import pytest

from ethos.errors import FileError
from ethos.formats.text_file import read_text


def test_text_is_the_same_with_a_bom_and_any_newline(tmp_path):
    for content in (b"a\nb\n", b"\xef\xbb\xbfa\r\nb\r\n", b"a\rb\r", "a\r\nb\r\n".encode("utf-16")):
        (tmp_path / "f").write_bytes(content)
        assert read_text(tmp_path / "f", 100) == "a\nb\n"


def test_a_file_that_cannot_be_text_is_refused_with_the_cause(tmp_path):
    (tmp_path / "latin").write_bytes(b"ok\ncaf\xe9\n")
    (tmp_path / "unmarked").write_bytes("ok".encode("utf-16-le"))
    (tmp_path / "long").write_bytes(b"x" * 2049)
    (tmp_path / "gone").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe")
    causes = {"latin": ":2: .*UTF-8", "long": "limit of 2 KB", "gone": "nowhere, which is gone", "pipe": "plain file"}
    for name, cause in (causes | {"unmarked": ":1: .*UTF-8"}).items():
        with pytest.raises(FileError, match=cause):
            read_text(tmp_path / name, 2048)
