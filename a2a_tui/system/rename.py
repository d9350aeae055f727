"""A rename that fails when its target exists. os.rename would replace it silently."""

import ctypes
import errno
import os
import sys
from pathlib import Path

_AT_FDCWD = -100
_LINUX_NOREPLACE = 1
_MACOS_EXCL = 4
_libc = ctypes.CDLL(None, use_errno=True)


def rename_no_replace(source: Path, target: Path) -> None:
    old, new = os.fsencode(source), os.fsencode(target)
    if sys.platform == "darwin":
        code = ctypes.get_errno() if _libc.renamex_np(old, new, _MACOS_EXCL) else 0
    elif hasattr(_libc, "renameat2"):
        failed = _libc.renameat2(_AT_FDCWD, old, _AT_FDCWD, new, _LINUX_NOREPLACE)
        code = ctypes.get_errno() if failed else 0
    else:
        code = errno.ENOSYS
    if code in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
        # NFS and musl lack the flag. A hard link refuses an existing target just as well.
        os.link(source, target, follow_symlinks=False)
        os.unlink(source)
    elif code:
        raise OSError(code, os.strerror(code), str(source), None, str(target))
