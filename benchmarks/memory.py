"""This process's peak memory. `ru_maxrss` will not do: a child inherits its parent's."""

import re
from pathlib import Path


def peak_megabytes():
    """Linux only."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3
