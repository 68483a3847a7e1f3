"""A user who is not root, with the harness installed outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

NOBODY = 65534


class OrdinaryUser:
    """Tests that run as root act as ``nobody``, and others as themselves."""

    def __init__(self, home):
        self.home, self.venv = home, home / "my env"
        self.identity = {}
        self.uid = os.getuid() or NOBODY
        # Root's own Python may lie where no one else can read it.
        self.python = sys.executable if os.getuid() else "/usr/bin/python3"
        if os.getuid() == 0:
            socket = Path(os.environ["DOCKER_HOST"].removeprefix("unix://"))
            self.identity = {"user": NOBODY, "group": NOBODY, "extra_groups": [socket.stat().st_gid]}
        self.own(home)

    def own(self, folder):
        if self.identity:
            for path in (folder, *folder.rglob("*")):
                os.lchown(path, NOBODY, NOBODY)
        return folder

    def folder(self, name):
        (self.home / name).mkdir()
        return self.own(self.home / name)

    def run(self, *command, cwd=None, status=0, **variables):
        kept = ("PIP_", "DOCKER_HOST", "HARNESS_OFFLINE", "HARNESS_BUILD_NETWORK", "SSL_CERT")
        readable = [folder for folder in os.get_exec_path() if not Path(folder).is_relative_to(sys.prefix)]
        environment = {
            **{name: value for name, value in os.environ.items() if name.startswith(kept)},
            "HOME": str(self.home),
            "PATH": os.pathsep.join([str(self.venv / "bin"), *readable]),
            **variables,
        }
        done = subprocess.run(
            list(map(str, command)),
            cwd=cwd or self.home,
            env=environment,
            capture_output=True,
            text=True,
            **self.identity,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def pip(self, *arguments):
        return self.run(self.venv / "bin/python", "-m", "pip", "--quiet", *arguments)
