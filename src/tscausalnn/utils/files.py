"""Writing files whole or not at all."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
from secrets import token_hex
from stat import S_IMODE
from typing import NamedTuple

from tscausalnn.utils.errors import InputError

AnyPath = str | PathLike[str]

_USUAL_MODE, _OWNER_MODE = 0o666, 0o600
_MAX_PREFIX_SIZE = 2**16


class FileDigest(NamedTuple):
    """Identifies a file without disclosing its path.

    Attributes:
        path_hash: SHA-256 of the resolved path, which still matches after the file is edited.
        prefix_hash: SHA-256 of the first `prefix_size` bytes, which still matches after it is moved or appended to.
    """

    path_hash: str
    prefix_hash: str
    prefix_size: int

    def matches_file(self, path: Path) -> bool:
        other = compute_file_digest(path, self.prefix_size)
        return other.path_hash == self.path_hash or (self.prefix_size > 0 and other.prefix_hash == self.prefix_hash)


type Input = AnyPath | FileDigest
"""A file that no output may overwrite."""


def compute_file_digest(path: Path, max_prefix_size: int = _MAX_PREFIX_SIZE) -> FileDigest:
    """Return the digest of `path`. Its prefix is empty unless it is a readable regular file."""
    prefix = b""
    # Opening a named pipe a second time would block.
    if path.is_file():
        with suppress(OSError), path.open("rb") as file:
            prefix = file.read(max_prefix_size)
    path_hash = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
    return FileDigest(path_hash, hashlib.sha256(prefix).hexdigest(), len(prefix))


@contextmanager
def atomic_write(path: AnyPath, inputs: Iterable[Input] = ()) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes the place of `path` if the block ends without an error.

    Raises `InputError` where `path` cannot be written or is one of `inputs`.
    """
    with _explained(path):
        target = _check_output_path(path, inputs)
        # A file that was private stays so, also while it is being written.
        mode = S_IMODE(target.stat().st_mode) if target.exists() else None
        with _draft(target.parent, Path(path).suffix, _USUAL_MODE if mode is None else mode | _OWNER_MODE) as draft:
            yield draft
            if mode is not None:
                draft.chmod(mode)
            draft.replace(target)


def check_writable(path: AnyPath, inputs: Iterable[Input] = ()) -> None:
    """Raise now what `atomic_write` would raise after the work, given that missing folders are made first."""
    with _explained(path), _draft(next(filter(Path.exists, _check_output_path(path, inputs).parents)), "", _OWNER_MODE):
        pass


def write_text(path: AnyPath, text: str, inputs: Iterable[Input] = ()) -> None:
    """Write UTF-8 text through `atomic_write`."""
    with atomic_write(path, inputs) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_folder(
    folder: AnyPath, writers: Mapping[str, Callable[[Path], object]], inputs: Sequence[Input] = ()
) -> None:
    """Write the named files into a folder, made if need be. None appears until all are complete."""
    folder = make_folder(folder)
    with ExitStack() as drafts:
        for name, write in writers.items():
            write(drafts.enter_context(atomic_write(folder / name, inputs)))


def make_folder(path: AnyPath) -> Path:
    """The folder at `path`, made if need be."""
    with _explained(path):
        folder = Path(path).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        return folder


@contextmanager
def _draft(folder: Path, suffix: str, mode: int) -> Iterator[Path]:
    """A new, empty file in the target's own folder, since a rename is atomic only within one file system.

    Not from `tempfile`, whose files and folders are for the owner alone. On Windows a file keeps the rights of the
    folder in which it was made.
    """
    draft = folder / f".tscausalnn-{token_hex(8)}{suffix}"
    try:
        draft.touch(mode, exist_ok=False)
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _check_output_path(path: AnyPath, inputs: Iterable[Input]) -> Path:
    target = Path(path).expanduser().resolve()
    if target.exists():
        if not target.is_file():
            raise InputError(f"Cannot write {str(path)!r}: it is a folder or a device. Name a file.")
        if any(_is_same_file(target, source) for source in inputs):
            raise InputError(f"Writing {str(path)!r} would overwrite an input. Choose another place.")
    return target


def _is_same_file(target: Path, source: Input) -> bool:
    if isinstance(source, FileDigest):
        return source.matches_file(target)
    return Path(source).exists() and target.samefile(source)


@contextmanager
def _explained(path: AnyPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {str(path)!r}: {error.strerror or error}. Choose another place.") from error
