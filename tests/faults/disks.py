"""Two real ways to leave a running process no room to write."""

import contextlib
import resource
import subprocess


class FileSizeLimit(contextlib.AbstractContextManager):
    """No file may grow past 8 kB, which a short log stays under. It needs no privilege."""

    def __init__(self, folder):
        self.folder = folder

    def fill(self, process):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (8192, resource.RLIM_INFINITY))

    def free(self, process):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

    def __exit__(self, *_):
        pass


class SmallDisk(contextlib.AbstractContextManager):
    """A file system of its own, which only root may mount."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder], check=True)

    def fill(self, _):
        with contextlib.suppress(OSError):
            (self.folder / "filler").write_bytes(bytes(32 << 20))

    def free(self, _):
        (self.folder / "filler").unlink()

    def __exit__(self, *_):
        subprocess.run(["umount", "--lazy", self.folder], check=True)
