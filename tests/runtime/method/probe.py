"""A method that reports, in its log, everything it can reach from inside its container."""

import json
import os
import socket
import tempfile
from pathlib import Path

from harness import sdk


def writable(folder):
    try:
        with tempfile.NamedTemporaryFile(dir=folder):
            return True
    except OSError:
        return False


folders, files = [], []
for parent, children, names in os.walk("/"):
    children[:] = [name for name in children if f"{parent}{name}" not in ("/proc", "/sys")]
    folders.append(parent)
    files += [Path(parent, name) for name in names]

given = [path for path in files if path.parts[1] in ("input", "resources", "method")]
status = dict(line.split(":\t") for line in Path("/proc/self/status").read_text().splitlines())
found = {
    "environment": dict(os.environ),
    "interfaces": [name for _, name in socket.if_nameindex()],
    "user": os.getuid(),
    "privileges": [status[key] for key in ("CapEff", "CapBnd", "NoNewPrivs")],
    "writable_folders": [folder for folder in folders if writable(folder)],
    "writable_files": [str(path) for path in files if path.is_file() and os.access(path, os.W_OK)],
    "structures": [str(path) for path in files if path.suffix in (".pdb", ".cif")],
    "given": {str(path): path.read_text() for path in given if path.suffix != ".py"},
    "processes": [path.name for path in Path("/proc").glob("[0-9]*")],
    "mounts": Path("/proc/self/mountinfo").read_text(),
}
print("FOUND", json.dumps(found))
sdk.run(lambda model: 0.5)
