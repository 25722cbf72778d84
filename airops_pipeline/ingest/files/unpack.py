"""What a file holds, whatever its name says: gzip, zip, tar and workbooks are opened."""

import gzip
import lzma
import re
import tarfile
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

import fastexcel

from airops_pipeline.errors import AirOpsError

GB = 10**9
CHUNK_BYTES = 2**20
DEEPEST_NESTING = 3  # a gzip in a gzipped tar
MOST_MEMBERS = 100_000  # a day of traces, one file per aircraft, has about 60,000
LARGEST_WORKBOOK_GB = 2  # unpacked; a workbook is held in memory, and a full sheet takes about 1
DAMAGE = (
    EOFError,
    NotImplementedError,
    fastexcel.FastExcelError,
    gzip.BadGzipFile,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)
OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
TEMPORARY_SUFFIXES = (
    ".part",
    ".partial",
    ".filepart",
    ".tmp",
    ".crdownload",
    ".download",
    ".swp",
    "~",
)
NOT_DATA = re.compile(r"(readme|licen[cs]e)(\.\w+)?|thumbs\.db|desktop\.ini")


def is_passed_over(path: str) -> bool:
    """Hidden files, downloads in progress, editors' leavings and the notes that come with data."""
    parts = PurePosixPath(path.casefold()).parts
    return (
        any(part.startswith((".", "~$", "__macosx")) for part in parts)
        or parts[-1].endswith(TEMPORARY_SUFFIXES)
        or NOT_DATA.fullmatch(parts[-1]) is not None
    )


@dataclass(frozen=True)
class Member:
    name: str  # within its archive or workbook; empty for a file that is its own only member
    path: Path
    is_sheet: bool = False  # a workbook's sheet, written out as UTF-8 CSV


class Unpacker:
    """Unpacks one file into a scratch folder, member by member, up to a limit."""

    def __init__(self, scratch: Path, limit_gb: float) -> None:
        self.scratch = scratch
        self.limit_gb = limit_gb
        self.unpacked_bytes = 0

    def members(self, path: Path) -> Iterator[Member]:
        try:
            yield from self._members(path, "", DEEPEST_NESTING)
        except DAMAGE as error:
            cause = str(error).partition("\n")[0]
            raise AirOpsError(f"it is damaged or cut short ({cause}). Copy it again.") from None

    def check_size(self, more_bytes: int) -> None:
        if self.unpacked_bytes + more_bytes > self.limit_gb * GB:
            raise AirOpsError(
                f"it unpacks to more than {self.limit_gb:g} GB. Split it, or raise "
                "largest_unpacked_gb under [ingest] in airops.toml."
            )

    def _members(self, path: Path, name: str, depth: int) -> Iterator[Member]:
        if depth < 0:
            raise AirOpsError("it holds archives within archives. Unpack it.")
        with path.open("rb") as file:
            head = file.read(262)
        if head.startswith(b"\x1f\x8b"):
            with gzip.open(path) as packed:
                yield from self._unpacked(packed, name, depth)
        elif head.startswith(b"PK\x03\x04"):
            yield from self._zip_members(path, name, depth)
        elif head.startswith(OLD_WORKBOOK):
            yield from self._sheets(path, name)
        elif head[257:] == b"ustar":
            yield from self._tar_members(path, name, depth)
        else:
            yield Member(name, path)

    def _unpacked(
        self, packed: IO[bytes] | gzip.GzipFile, name: str, depth: int
    ) -> Iterator[Member]:
        path = (
            self.scratch / uuid.uuid4().hex
        )  # never the member's own name, which may lead anywhere
        with path.open("wb") as file:
            while chunk := packed.read(CHUNK_BYTES):
                self.check_size(len(chunk))
                self.unpacked_bytes += file.write(chunk)
        yield from self._members(path, name, depth - 1)
        path.unlink()

    def _zip_members(self, path: Path, name: str, depth: int) -> Iterator[Member]:
        with zipfile.ZipFile(path) as archive:
            entries = {entry.filename: entry for entry in archive.infolist() if not entry.is_dir()}
            size = sum(entry.file_size for entry in entries.values())
            self.check_size(size)
            if any(entry.flag_bits & 1 for entry in entries.values()):
                raise AirOpsError("it is locked with a password. Unpack it.")
            if "[Content_Types].xml" in entries or "META-INF/manifest.xml" in entries:
                if size > LARGEST_WORKBOOK_GB * GB:
                    raise AirOpsError(
                        f"it unpacks to over {LARGEST_WORKBOOK_GB} GB. Save it as CSV."
                    )
                yield from self._sheets(path, name)
                return
            for inner in _data_names(list(entries)):
                with archive.open(entries[inner]) as packed:
                    yield from self._unpacked(packed, f"{name}/{inner}".lstrip("/"), depth)

    def _tar_members(self, path: Path, name: str, depth: int) -> Iterator[Member]:
        with tarfile.open(path) as archive:
            entries = {entry.name.removeprefix("./"): entry for entry in archive if entry.isfile()}
            for inner in _data_names(list(entries)):
                if packed := archive.extractfile(entries[inner]):
                    yield from self._unpacked(packed, f"{name}/{inner}".lstrip("/"), depth)

    def _sheets(self, path: Path, name: str) -> Iterator[Member]:
        book = fastexcel.read_excel(path.read_bytes())
        for title in book.sheet_names:
            sheet = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
            if sheet.width and sheet.height:
                written = self.scratch / uuid.uuid4().hex
                sheet.to_polars().write_csv(written, include_header=False)
                inner = title if len(book.sheet_names) > 1 else ""
                yield Member(f"{name}/{inner}".strip("/"), written, is_sheet=True)


def _data_names(names: list[str]) -> list[str]:
    if len(names) > MOST_MEMBERS:
        raise AirOpsError(f"it holds more than {MOST_MEMBERS:,} files. Split it.")
    return sorted(name for name in names if not is_passed_over(name))


def check_file_size(size: int, limit_gb: float) -> None:
    if size > limit_gb * GB:
        raise AirOpsError(
            f"it is larger than {limit_gb:g} GB. Split it, or raise largest_file_gb "
            "under [ingest] in airops.toml."
        )
