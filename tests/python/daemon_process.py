import os
import subprocess
import time
from pathlib import Path


class Daemon:
    """A frgd of its own, on a free port."""

    def __init__(self, bin_dir, home, *options):
        self.home = Path(home)
        self.file = self.home / "connection.json"
        self.bin_dir = Path(bin_dir)
        self.command = [self.bin_dir / "frgd", "--port", "0", *options]

    def start(self):
        self.file.unlink(missing_ok=True)
        log = self.home / "output.log"
        with log.open("w") as output:
            environment = os.environ | {"FRG_HOME": str(self.home)}
            self.process = subprocess.Popen(
                self.command, env=environment, stdout=output, stderr=output
            )
        deadline = time.monotonic() + 1200
        while not self.file.exists():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"frgd did not start: {log.read_text()}")
            time.sleep(0.02)

    def frgctl(self, *words, **options):
        command = [self.bin_dir / "frgctl", "--connect", self.file, *words]
        return subprocess.check_output(command, **options)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.kill()
