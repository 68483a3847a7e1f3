"""A sound method that, while its resource holds the folder ``on``, commits the named fault on one target."""

import os
import signal
import sys
import time
from pathlib import Path

from harness import sdk

MIB = b"x" * 2**20
MOST_FORKS = 1500  # past the contract's limit, yet harmless if that failed
OUTPUT = Path(os.environ["MQA_OUTPUT"])


def ignores_sigterm():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def floods_log():
    for _ in range(30):
        sys.stdout.buffer.write((b"x" * 1023 + b"\n") * 1024)
    print("the last line", flush=True)


def floods_output():
    (OUTPUT / "flood").write_bytes(MIB * 100)


def floods_with_files():
    for number in range(20_000):
        (OUTPUT / str(number)).touch()


def forks():
    for number in range(MOST_FORKS):
        try:
            os.posix_spawn("/bin/sleep", ["sleep", "601"], {}, setsid=True)
        except OSError:
            print("refused after", number, flush=True)
            return


def hoards():
    return MIB * 400


def fills_scratch():
    for folder in ("/tmp", "/dev/shm"):
        with Path(folder, "flood").open("wb") as file:
            file.writelines([MIB] * 150)


def score(model):
    if model.target.sequence.startswith("TTYK") and (sdk.resource("switch") / "on").is_dir():
        print("about to misbehave", flush=True)
        (OUTPUT / "misbehaving").touch()
        kept = globals()[sys.argv[1]]()  # noqa: F841
        time.sleep(600)
    return -float(abs((model.chain.ca[:, :2] ** 2).sum(axis=1) ** 0.5 - 2.28).sum())


sdk.run(score)
