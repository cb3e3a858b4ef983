"""A small file system in memory, which a test can fill."""

import os
import subprocess
import tempfile
from pathlib import Path

SIZE = "1g"


class Disk:
    """Without the right to mount, it is a plain folder and cannot fill."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="syncline-disk-"))
        self.path.chmod(0o777)
        mount = ["mount", "-t", "tmpfs", "-o", f"size={SIZE},mode=777", "tmpfs", str(self.path)]
        self.can_fill = subprocess.run(mount, capture_output=True).returncode == 0

    def resize(self, size: str) -> None:
        subprocess.run(["mount", "-o", f"remount,size={size}", self.path], check=True, capture_output=True)

    def fill(self) -> None:
        state = os.statvfs(self.path)
        self.resize(str((state.f_blocks - state.f_bfree) * state.f_frsize + (32 << 20)))
        with open(self.path / "ballast", "wb", buffering=0) as ballast:
            try:
                while ballast.write(bytes(1 << 20)):
                    pass
            except OSError:
                return

    def clear(self) -> None:
        (self.path / "ballast").unlink()
        self.resize(SIZE)

    def remove(self) -> None:
        if self.can_fill:
            subprocess.run(["umount", "--lazy", self.path], check=True)
        subprocess.run(["rm", "-rf", self.path], check=True)
