"""Make the signals that end a process clean up as Ctrl-C does."""

import signal
from types import FrameType


class Hangup(KeyboardInterrupt):
    """The terminal is gone, which does not mean that its user wants a cluster's jobs stopped."""


def interrupt_on_signals() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:  # not under nohup
            signal.signal(number, _interrupt)


def _interrupt(number: int, _: FrameType | None) -> None:
    raise Hangup if number == signal.SIGHUP else KeyboardInterrupt
