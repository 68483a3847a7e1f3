"""The trainer's command line. docs/training.md is its manual."""

import sys
from pathlib import Path

from harness.console import say
from harness.errors import HarnessError

NETWORK_FOLDERS = ("voxelnet", "deepaccnet", "swift")


def main() -> None:
    sys.path += [str(Path(__file__).resolve().parent.with_name(name)) for name in NETWORK_FOLDERS]
    from trainer.commands import app

    try:
        app()
    except HarnessError as error:
        say(str(error))
        sys.exit(2)


if __name__ == "__main__":
    main()
