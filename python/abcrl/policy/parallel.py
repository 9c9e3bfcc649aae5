"""Using a second core for an update, only while the main thread is blocked on that update."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")
_executor = ThreadPoolExecutor(1)
_is_caller_waiting = threading.Event()


def is_main_thread() -> bool:
    """Games are stepped from the main thread, so work on it blocks them."""
    return threading.current_thread() is threading.main_thread()


def wait_for_future(future: Future[None]) -> None:
    """Block until `future` is done. Meanwhile `run_in_parallel` may use this thread's core."""
    _is_caller_waiting.set()
    try:
        future.result()
    finally:
        _is_caller_waiting.clear()


def run_in_parallel(function: Callable[[int], Result]) -> tuple[Result, Result]:
    """`function(0)` and `function(1)`: in two threads, unless the game needs the other core."""
    if not (is_main_thread() or _is_caller_waiting.is_set()):
        return function(0), function(1)
    future = _executor.submit(function, 1)
    return function(0), future.result()
