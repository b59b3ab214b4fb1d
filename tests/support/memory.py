import tracemalloc
from contextlib import contextmanager


@contextmanager
def memory_cap(megabytes):
    """Fails a test, or a block, whose peak of Python allocations passes the cap."""
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * 2**20
    finally:
        tracemalloc.stop()
