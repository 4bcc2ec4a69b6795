"""The `-o` file, which is written atomically and never overwrites an input."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from replay.core.atomic_write import write_atomically
from replay.core.errors import InputError
from replay.sources.archives import list_files

_OUTPUT_SUFFIXES = ".html", ".npz"  # an input directory may contain an earlier report or prior


@contextmanager
def open_output_file(path: Path, inputs: Iterable[Path]) -> Iterator[Callable[[bytes], None]]:
    """Yield a function that writes `path`. An invalid path fails on entry, before any slow work."""
    with _translate_os_errors(path):
        _validate_output_path(path, inputs)
        target = path.resolve()
        TemporaryFile(dir=target.parent).close()  # fails unless the directory is writable

    def write_content(content: bytes) -> None:
        with _translate_os_errors(path):
            write_atomically(target, content)

    yield write_content


def _validate_output_path(path: Path, inputs: Iterable[Path]) -> None:
    if str(path) == "-" or (path.exists() and not path.is_file()):
        raise InputError(f"-o {path} is not a file. Specify a regular file.")
    if not path.exists():
        return
    for input_path in filter(Path.exists, inputs):
        if input_path.is_dir() and path.resolve().suffix in _OUTPUT_SUFFIXES:
            continue
        if any(map(path.samefile, list_files(input_path))):
            raise InputError(f"{path} is one of the input files. Choose another file after -o.")


@contextmanager
def _translate_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Choose another file after -o.") from None
