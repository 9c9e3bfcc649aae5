"""Handlers for every catchable request to stop a run: signals and Windows console events."""

import ctypes
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

# SIGHUP is sent when the terminal closes. SIGBREAK is Ctrl-Break on Windows.
_SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
STOP_SIGNALS = [getattr(signal, name) for name in _SIGNAL_NAMES if hasattr(signal, name)]
_CONSOLE_CLOSE_EVENTS = (2, 5, 6)  # CTRL_CLOSE_EVENT, CTRL_LOGOFF_EVENT, CTRL_SHUTDOWN_EVENT


@contextmanager
def handle_stop_signals(interrupt: Callable[[], None]) -> Iterator[None]:
    """Within the block, any request to stop calls `interrupt` in the main thread."""

    def handle_signal(signal_number: int, _frame: object) -> None:
        if signal.Signals(signal_number).name == "SIGHUP":  # a closing terminal sends it twice
            signal.signal(signal_number, signal.SIG_IGN)
        interrupt()

    with ExitStack() as stack:
        for stop_signal in STOP_SIGNALS:
            previous = signal.getsignal(stop_signal)
            if (stop_signal.name, previous) != ("SIGHUP", signal.SIG_IGN):  # respect nohup
                previous = signal.SIG_DFL if previous is None else previous
                stack.callback(signal.signal, stop_signal, previous)
                signal.signal(stop_signal, handle_signal)
        if sys.platform == "win32":
            stack.enter_context(_handle_console_close(ctypes.windll.kernel32, ctypes.WINFUNCTYPE))
        yield


def ignore_stop_signals() -> None:
    for stop_signal in STOP_SIGNALS:
        signal.signal(stop_signal, signal.SIG_IGN)


@contextmanager
def _handle_console_close(
    kernel32: ctypes.CDLL, function_type: Callable[..., type]
) -> Iterator[None]:
    """Turn a console close into SIGINT, and block its handler until the `with` block exits.

    Windows terminates the process as soon as that handler returns, or after 5 s.
    """
    finished = threading.Event()

    def handle_event(event: int) -> bool:
        if event not in _CONSOLE_CLOSE_EVENTS:
            return False
        signal.raise_signal(signal.SIGINT)
        return finished.wait()

    handler = function_type(ctypes.c_int, ctypes.c_uint)(handle_event)
    kernel32.SetConsoleCtrlHandler(handler, True)
    try:
        yield
    finally:
        finished.set()  # first, because removing a handler blocks while it is running
        kernel32.SetConsoleCtrlHandler(handler, False)
