"""Prior files: fitted parameters that let the models work from the first hour of a stream.

A prior is an `.npz` file of numeric arrays named MODEL.ARRAY, and a `format` version. No pickles.
"""

import zipfile
from io import BytesIO
from pathlib import Path

import numpy as np

from analytics.api.analyzer import Prior
from analytics.core.arrays import FloatArray
from replay.core.errors import InputError
lazy from analytics.trends.model import migrate_prior

DEFAULT_PRIOR_PATH = Path(__file__).with_name("prior.npz")
FORMAT_VERSION = 1
PRIOR_MODEL_NAMES = "trends", "cascades", "placement"


def read_prior(path: Path | None = None) -> Prior:
    """Each model in `path` must have the default prior's array names and shapes, or be absent."""
    default = _read_arrays(DEFAULT_PRIOR_PATH)
    if path is None:
        return default
    prior = migrate_prior(_read_arrays(path))
    models = {name.partition(".")[0] for name in prior}
    expected = {name: a.shape for name, a in default.items() if name.partition(".")[0] in models}
    if expected != {name: a.shape for name, a in prior.items() if _is_finite_numeric(a)}:
        raise InputError(
            f"{path} does not fit this version's models: an array is missing, unknown, not finite "
            "or of the wrong shape. Run 'trendtop train' again."
        )
    return prior


def serialize_prior(prior: Prior) -> bytes:
    np.savez_compressed(buffer := BytesIO(), allow_pickle=False, format=FORMAT_VERSION, **prior)
    return buffer.getvalue()


def _is_finite_numeric(array: FloatArray) -> bool:
    return array.dtype.kind in "fi" and bool(np.isfinite(array).all())


def _read_arrays(path: Path) -> dict[str, FloatArray]:
    try:
        with zipfile.ZipFile(path) as archive:
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                for name in archive.namelist()
            }
        version = arrays.pop("format").item()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path after --prior.") from None
    except zipfile.BadZipFile, KeyError, ValueError:
        raise InputError(f"{path} is not a prior file. Create one with 'trendtop train'.") from None
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has prior format {version!r}, from a newer trendtop; expected "
            f"{FORMAT_VERSION}. Upgrade, or run 'trendtop train' again."
        )
    return arrays
