"""The lines of a text, Word or PDF file, as a reader would see them."""

import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from psymeter import files
from psymeter.core.errors import InputError
from psymeter.files import tables

MAX_PAGES = 200
MAX_LINES = 20_000
MAX_LINE_LENGTH = 10_000
_UNREAD_SUFFIXES = (".doc", ".rtf", ".odt", ".pages", ".html", ".htm", ".png", ".jpg", ".jpeg")
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def read_lines(path: Path, *, encoding: str = tables.DEFAULT_ENCODING) -> list[str]:
    files.check_file(path)
    suffix = path.suffix.lower()
    if suffix in _UNREAD_SUFFIXES:
        raise InputError(f"{path}: psymeter does not read {suffix} files. Save it as .docx, PDF or plain text.")
    if suffix in (".pdf", ".docx"):
        try:
            text = _pdf_text(path) if suffix == ".pdf" else "\n".join(_word_paragraphs(path))
        except InputError:
            raise
        except Exception as error:  # a damaged document fails in many ways, deep in its reader
            raise InputError(
                f"{path} cannot be read as {suffix} ({error}). Save it again, with no password."
            ) from error
    else:
        text = tables.decode(path, encoding=encoding)
    lines = text.replace("\f", "\n\n").splitlines()
    if len(lines) > MAX_LINES or any(len(line) > MAX_LINE_LENGTH for line in lines):
        raise InputError(
            f"{path} passes the limit of {MAX_LINES:,} lines or {MAX_LINE_LENGTH:,} characters a line. "
            "Keep only the questionnaire."
        )
    return lines


def _pdf_text(path: Path) -> str:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    pages = pypdf.PdfReader(path).pages
    if len(pages) > MAX_PAGES:
        raise InputError(f"{path} has {len(pages)} pages, and the limit is {MAX_PAGES}. Keep only the questionnaire.")
    text = "\f".join(page.extract_text() for page in pages)
    if not text.strip():
        raise InputError(f"{path} holds no text, so it may be a scan. Run text recognition on it, or type the items.")
    return text


def _word_paragraphs(path: Path) -> Iterator[str]:
    """Every paragraph, those in tables too, with the number that Word's automatic numbering shows before it."""
    import docx

    tables.check_archive(path)
    document = docx.Document(str(path))
    counts: Counter[tuple[str, str]] = Counter()
    for paragraph in document.element.body.iter(f"{_WORD}p"):
        parts = paragraph.xpath("./w:r/* | ./*[not(self::w:del or self::w:moveFrom)]/w:r/*")
        names = [part.tag.removeprefix(_WORD) for part in parts]
        text = "".join(
            (part.text or "") if name == "t" else _WORD_MARKS.get(name, "")
            for name, part in zip(names, parts, strict=True)
        )
        number = _list_number(document, paragraph, counts)
        yield f"{number}. {text}" if number else text


def _list_number(document: Any, paragraph: Any, counts: Counter[tuple[str, str]]) -> int | None:
    list_id = _first(paragraph, "./w:pPr/w:numPr/w:numId")
    if list_id is None and (style := document.styles.element.get_by_id(paragraph.style or "")) is not None:
        list_id = _first(style, "./w:pPr/w:numPr/w:numId")
    if not list_id or list_id == "0":
        return None
    level = int(_first(paragraph, "./w:pPr/w:numPr/w:ilvl") or 0)
    numbering = document.part.numbering_part.element
    instance = f"./w:num[@w:numId={int(list_id)}]"
    family = _first(numbering, f"{instance}/w:abstractNumId") or "-1"
    definition = f"./w:abstractNum[@w:abstractNumId={int(family)}]/w:lvl[@w:ilvl={level}]"
    if _first(numbering, f"{definition}/w:numFmt") == "bullet":
        return None
    # Lists of one family count on from each other, unless one of them says where it starts.
    restart = _first(numbering, f"{instance}/w:lvlOverride[@w:ilvl={level}]/w:startOverride")
    counter = (f"list {list_id}" if restart else family, str(level))
    counts[counter] += 1
    return int(restart or _first(numbering, f"{definition}/w:start") or 1) + counts[counter] - 1


def _first(element: Any, path: str) -> str | None:
    return next(iter(element.xpath(f"{path}/@w:val")), None)
