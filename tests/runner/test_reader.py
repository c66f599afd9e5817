from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch

from benchmark.runner.reader import reader_thread


def test_only_the_reader_is_limited_to_one_thread(request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)
    with reader_thread() as reader, ThreadPoolExecutor(1) as later:
        counts = [pool.submit(torch.get_num_threads).result() for pool in (reader, later)]
    assert (*counts, torch.get_num_threads()) == (1, 2, 2)
