"""From a path to bytes or text: the format, archives and the encoding."""

import codecs
import gzip
import hashlib
import lzma
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO, NamedTuple, TextIO

import webencodings

from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.loading.options import Format, Say

CHUNK_BYTES = 1 << 20
GZIP_MAGIC = b"\x1f\x8b"
# An archive may unpack to the larger of these two.
UNPACKED_BYTES = 256 << 20
UNPACKED_RATIO = 200
SUFFIXES = {
    Format.CSV: (".csv", ".tsv", ".tab"),
    Format.XLSX: (".xlsx", ".xlsm", ".xls", ".xlsb"),
    Format.PARQUET: (".parquet", ".pq"),
    Format.ARFF: (".arff",),
    Format.BASKETS: (".dat", ".basket"),
    Format.PENMAN: (".amr", ".penman"),
    Format.CONLLU: (".conllu", ".conllup"),
    Format.CGIF: (".cgf", ".cgif"),
    Format.JSON: (".json", ".jsonl", ".ndjson"),
}


class File(NamedTuple):
    """A private copy of a file's content.

    The copy makes what is loaded the very bytes that were hashed, also from a pipe or a growing file.
    """

    path: Path
    """For a file in a zip, that goes on from the zip's own."""
    content: BinaryIO
    digest: str


def plain_name(path: Path) -> Path:
    """A file's name as it is once unpacked."""
    return Path(path.name.lower().removesuffix(".gz"))


def named_format(path: Path) -> Format | None:
    suffix = plain_name(path).suffix
    return next((format for format, suffixes in SUFFIXES.items() if suffix in suffixes), None)


def format_of(path: Path, chosen: Format | None) -> Format:
    """What reads the file. `csv` and `baskets` also stand for rows in any other format that has them."""
    named = named_format(path)
    if chosen in (Format.CSV, Format.BASKETS):
        if named in (Format.XLSX, Format.PARQUET, Format.ARFF):
            return named
        if named is Format.JSON:
            return Format.RECORDS
    if format := chosen or named:
        return format
    raise UsageError(f"can't tell its format from its name: give --format {'|'.join(Format)}")


def unpack(path: Path, say: Say) -> Iterator[File]:
    """The file, or each of those in a zip. Each is there until the next is asked for."""
    try:
        with path.open("rb") as given, tempfile.TemporaryFile() as packed:
            if path.suffix.lower() != ".zip" and not given.peek(2).startswith(GZIP_MAGIC):
                yield from _copied(path, given)
                return
            shutil.copyfileobj(given, packed)
            size = packed.tell()
            packed.seek(0)
            if path.suffix.lower() != ".zip":
                yield from _copied(path, gzip.GzipFile(fileobj=packed, mode="rb"), size)
                return
            check_zip(packed)
            with zipfile.ZipFile(packed) as archive:
                for name in _members(archive, say):
                    member = archive.open(name)
                    inner = gzip.GzipFile(fileobj=member) if name.lower().endswith(".gz") else member
                    yield from _copied(path / name.lstrip("/"), inner, size)
    except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError):
        raise PgsluiceError("the archive is damaged or cut short") from None
    except RuntimeError as error:  # A password, or an unknown method of packing.
        raise PgsluiceError(f"can't unpack it ({error}): unpack it yourself") from None
    except OSError as error:
        raise PgsluiceError(f"can't read it: {error.strerror or error}") from None


def check_zip(content: BinaryIO) -> None:
    """Refuse a zip, as a workbook is too, by the sizes that it declares."""
    with zipfile.ZipFile(content) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()), content.seek(0, os.SEEK_END))


def _check_size(unpacked: int, packed: int) -> None:
    if unpacked > max(UNPACKED_BYTES, UNPACKED_RATIO * packed):
        raise PgsluiceError(
            f"it unpacks to over {UNPACKED_BYTES >> 20} MB and over {UNPACKED_RATIO} times its size, "
            "which is the limit: if you trust it, unpack it yourself"
        )


def _members(archive: zipfile.ZipFile, say: Say) -> list[str]:
    """Its files of data, without what a desktop or Spark adds, and without the notes that come with them."""
    names = sorted(
        member.filename
        for member in archive.infolist()
        if not member.is_dir()
        and not any(part.startswith((".", "__MACOSX", "~$")) for part in PurePosixPath(member.filename).parts)
    )
    if not names:
        raise PgsluiceError("it is empty")
    known = [name for name in names if named_format(Path(name))]
    if known and (others := [name for name in names if name not in known]):
        say(f"left out {', '.join(others)}, as no format goes by such a name")
    return known or names


def _copied(path: Path, source: IO[bytes] | gzip.GzipFile, packed: int | None = None) -> Iterator[File]:
    digest = hashlib.sha256()
    with source, tempfile.TemporaryFile() as copy:
        while chunk := source.read(CHUNK_BYTES):
            digest.update(chunk)
            copy.write(chunk)
            if packed is not None:
                _check_size(copy.tell(), packed)
        if not copy.tell():
            raise PgsluiceError("it is empty")
        copy.seek(0)
        yield File(path, copy, digest.hexdigest())


@contextmanager
def decoded(content: BinaryIO, encoding: str, newline: str | None) -> Iterator[TextIO]:
    """The content as seekable text. A byte-order mark overrules `encoding`, as it does in a browser."""
    line = 1
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline=newline) as text:
        try:
            chunks, _ = webencodings.iter_decode(
                iter(lambda: content.read(CHUNK_BYTES), b""),
                webencodings.Encoding(encoding, codecs.lookup(encoding)),
                errors="strict",
            )
            for chunk in chunks:
                if "\0" in chunk:
                    line += chunk.count("\n", 0, chunk.index("\0"))
                    raise PgsluiceError(
                        f"line {line} has a NUL character, which PostgreSQL can't store: "
                        "remove it, or if the file is UTF-16, give --encoding utf-16-le"
                    )
                line += chunk.count("\n")
                text.write(chunk)
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            raise PgsluiceError(
                f"line {line} is not {encoding} text (byte 0x{error.object[error.start]:02x}): "
                "name the file's encoding, such as --encoding windows-1252"
            ) from None
        except UnicodeError as error:
            raise PgsluiceError(f"it is not {encoding} text ({error}): give another --encoding") from None
        text.seek(0)
        yield text
