"""Time one contender on one case: `python -m benchmarks.one CASE WHO OUT.npy`."""

import json
import sys
import time
from statistics import median

import numpy as np

from benchmarks.cases import CASES
from benchmarks.memory import peak_megabytes


def timed(function):
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def main(case, who, out):
    run = CASES[case].prepare(who)
    first, result = timed(run)
    np.save(out, result)
    del result
    warm = []
    while sum(warm) < 1 or (len(warm) < 5 and sum(warm) < 8):
        warm.append(timed(run)[0])
    print(json.dumps({"first": first, "warm": median(warm), "peak": peak_megabytes()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
