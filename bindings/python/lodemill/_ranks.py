"""The ranks of a call, how they fail together, and how Ctrl-C stops them."""

import contextlib
import functools
import operator
import signal
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Any, TypeVar

from ._library import Error, Handle, Observer, library

T = TypeVar("T")


@functools.cache
def default_threads() -> int:
    return int(library.lodemill_context_threads(None))


def require_same_mpi() -> None:
    from mpi4py import MPI

    ours = library.lodemill_mpi_version().decode().splitlines()[0]
    theirs = MPI.Get_library_version().strip("\0").splitlines()[0]
    if ours != theirs:
        raise Error(f"lodemill runs on {ours}, and mpi4py on {theirs}; install both for one MPI")


class Ranks:
    """The ranks of an mpi4py communicator, or this process. All methods are collective."""

    def __init__(self, comm: Any, threads: int | None) -> None:
        self.comm = comm
        free = library.lodemill_context_free
        if comm is None:
            self.context = Handle(free, library.lodemill_context_create_serial, threads or 0)
        else:
            require_same_mpi()
            with self.together():
                count = operator.index(threads or 0)
            self.context = Handle(free, library.lodemill_context_create_fortran, comm.py2f(), count)
        self.threads = int(library.lodemill_context_threads(self.context))
        interruptions: list[BaseException] = []
        self.interruptions = interruptions
        self.observer = Observer(lambda *_: len(interruptions))
        library.lodemill_context_observe(self.context, self.observer, None)

    def gather(self, own: T) -> list[T]:
        return [own] if self.comm is None else list(self.comm.allgather(own))

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        """If the block, which must be local, raises on any rank, it raises on all."""
        try:
            yield
        except BaseException as error:
            self.gather((isinstance(error, KeyboardInterrupt), f"{type(error).__name__}: {error}"))
            raise
        success: tuple[bool, str] | None = None
        for rank, failure in enumerate(self.gather(success)):
            if failure is not None:
                interrupted, message = failure
                raise KeyboardInterrupt if interrupted else Error(f"on rank {rank}: {message}")

    @contextlib.contextmanager
    def interruptible(self) -> Iterator[None]:
        """Lets Ctrl-C on any rank stop the training in the block, and then raises on all.

        Python runs a signal's handler within the observer, where ctypes would swallow its
        exception. So that is kept, the observer asks to stop, and it is raised afterwards.
        """
        handler = signal.getsignal(signal.SIGINT)

        def keep(number: int, frame: FrameType | None) -> None:
            try:
                assert callable(handler)
                handler(number, frame)
            except BaseException as error:
                self.interruptions.append(error)

        self.interruptions.clear()
        with contextlib.ExitStack() as stack:
            if callable(handler) and threading.current_thread() is threading.main_thread():
                stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, keep))
            yield
            with self.together():
                if self.interruptions:
                    raise self.interruptions[0]
