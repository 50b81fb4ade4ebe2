"""Makes a folder's entries survive a power cut. The store, the runner and drivers all need it."""

from __future__ import annotations

import errno
import os
from pathlib import Path

# It is gone, it may not be read, or its file system does not sync folders.
_CANNOT = {errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EINVAL, errno.ENOTSUP}


def sync_folder(folder: Path) -> None:
    """Raises OSError if the disk fails, since the entries may then be lost."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT:
            raise
