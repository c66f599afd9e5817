"""The thread that reads the next unit's images while the device works."""

from concurrent.futures import ThreadPoolExecutor

import torch


def reader_thread() -> ThreadPoolExecutor:
    """Return a pool of one thread, in which PyTorch starts no further threads.

    Once OpenMP has more threads than cores, all of them sleep between layers instead of spinning.
    On a virtual machine, that made the surrogate up to 1.6 times as slow.
    """
    pool, threads = ThreadPoolExecutor(1), torch.get_num_threads()
    # A thread's first call to PyTorch resets its count, so make one before setting it.
    pool.submit(torch.get_num_threads)
    pool.submit(torch.set_num_threads, 1).result()
    torch.set_num_threads(threads)  # That also changed the default for threads that start later.
    return pool
