"""One function a format, each giving labels with their text. Only the worker runs them.

Each imports its own library, so that a document pays for one alone.
"""

from collections.abc import Iterator, Sequence
from io import BytesIO
from zipfile import ZipFile

from ethos.documents.kinds import OLE, PDF, UNPACKED_BYTES, ZIP

Parts = Iterator[tuple[str, str]]

_LOCKED = "is locked with a password. Ask for a copy without one."


class UnreadableError(Exception):
    """Its message follows the file's name."""


def parse(content: bytes) -> Parts:
    """By the content, since a name or a web server may be wrong about it."""
    if content.startswith(ZIP):
        members = ZipFile(BytesIO(content)).infolist()
        if sum(member.file_size for member in members) > UNPACKED_BYTES:
            raise UnreadableError(f"is over the limit of {UNPACKED_BYTES >> 20} MB when unpacked. Split it first.")
        if any(member.flag_bits & 1 for member in members):
            raise UnreadableError(_LOCKED)
        return _word(content) if any(member.filename.startswith("word/") for member in members) else _sheets(content)
    if content.startswith(OLE):
        if _has_stream(content, "EncryptedPackage"):
            raise UnreadableError(_LOCKED)
        if _has_stream(content, "WordDocument") and not _has_stream(content, "Workbook"):
            raise UnreadableError("is in Word's old format. Save it as .docx first.")
        return _sheets(content)
    if PDF in content[:1024]:
        return _pdf(content)
    raise ValueError("No known format starts like this.")


def _has_stream(content: bytes, name: str) -> bool:
    return name.encode("utf-16-le") in content


def _pdf(content: bytes) -> Parts:
    import pypdfium2 as pdfium  # noqa: PLC0415

    try:
        document = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise UnreadableError(_LOCKED) from None
        raise
    for number, page in enumerate(document, 1):
        # pdfium joins a word that was split over two lines, and leaves a mark for the hyphen.
        text = page.get_textpage().get_text_range().replace("\ufffe", "-").replace("\x02", "-")
        page.close()
        yield f"page {number}", text


def _word(content: bytes) -> Parts:
    import mammoth  # noqa: PLC0415
    from markdownify import markdownify  # noqa: PLC0415

    html = mammoth.convert_to_html(BytesIO(content), convert_image=lambda _: [], include_embedded_style_map=False).value
    # An escape within a secret would keep the mask from knowing it.
    text = markdownify(
        html, heading_style="atx", table_infer_header=True, escape_underscores=False, escape_asterisks=False
    )
    yield "document", text


def _sheets(content: bytes) -> Parts:
    from python_calamine import CalamineWorkbook, PasswordError  # noqa: PLC0415

    try:
        book = CalamineWorkbook.from_filelike(BytesIO(content))
    except PasswordError:
        raise UnreadableError(_LOCKED) from None
    for name in book.sheet_names:
        # Empty rows and columns stay, so that a cell's address can be counted.
        rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        yield f"sheet {name}", "\n".join(map(_row, rows))


def _row(cells: Sequence[object]) -> str:
    texts = (f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in cells)  # Excel keeps 15 digits.
    return "\t".join(" ".join(text.replace("\t", " ").splitlines()) for text in texts).rstrip("\t")
