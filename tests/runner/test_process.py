import os
import subprocess
import sys

import pytest

PROGRAM = """
import os, psutil
from benchmark.cli.process import tune_process
psutil.cpu_percent = lambda **_: {usage}
tune_process()
print(os.environ.get("OMP_WAIT_POLICY"))
"""


@pytest.mark.parametrize(
    ("usage", "given", "policy"),
    [
        ([0, 20], {}, "None"),
        ([100, 0], {}, "passive"),
        ([100, 0], {"OMP_WAIT_POLICY": "active"}, "active"),
    ],
)
def test_waiting_threads_sleep_only_on_a_busy_machine(usage, given, policy):
    environment = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"}
    command = [sys.executable, "-c", PROGRAM.format(usage=usage)]
    assert subprocess.check_output(command, env=environment | given, text=True).strip() == policy
