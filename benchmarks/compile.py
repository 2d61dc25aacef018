"""Measures `--compile` against `nvcc -c`, and a second run against a plain `check`.

    python benchmarks/compile.py [--cuda VERSIONS] [--rounds N]

The figures are processor time, with the tool's own start-up counted against it. It fetches the
default toolchains, and fails if a ratio or the size of the download is over its limit.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import ROOT, TOOL

from cudnncompat.compilers.toolchains import store
from cudnncompat.compilers.toolchains.assembly import assemble
from cudnncompat.compilers.toolchains.catalog import libraries
from cudnncompat.compilers.toolchains.choice import choose
from cudnncompat.packs.loader import builtin
from cudnncompat.packs.policy import Support, parse_versions

UNITS = {
    "kernels.cu": """#include <cuda_fp16.h>
#include <vector>

template <int N, class T> __global__ void Blur(const T* in, T* out) {
  float sum = 0;
  for (int i = 0; i < N; ++i) sum += expf(float(in[threadIdx.x + i]));
  out[threadIdx.x] = T(sum / N);
}

void Run(const std::vector<float*>& floats, const std::vector<__half*>& halves) {
  Blur<9><<<1, 32>>>(floats.at(0), floats.at(1));
  Blur<25><<<1, 32>>>(halves.at(0), halves.at(1));
}
""",
    "sort.cu": """#include <thrust/device_vector.h>
#include <thrust/sort.h>

void Sort(thrust::device_vector<int>& keys, thrust::device_vector<float>& values) {
  thrust::sort_by_key(keys.begin(), keys.end(), values.begin());
}
""",
}
HEADERS = ("cuda_fp16.h", "thrust/sort.h")
UNIT_LIMIT, RERUN_LIMIT, MEGABYTE_LIMIT = 0.75, 2, 600


def seconds(command, folder, rounds):
    """The least processor time that a command takes, with its children."""
    times = []
    for _ in range(rounds):
        before = os.times()
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        after = os.times()
        if done.returncode:
            sys.exit(done.stdout + done.stderr)
        times.append(sum(after[2:4]) - sum(before[2:4]))
    return min(times)


def show(title, value, base, limit):
    """Print a ratio, and return whether it is within its limit."""
    print(f"{title:44}{value:7.2f} /{base:7.2f} = {value / base:5.2f}  (at most {limit})")
    return value / base <= limit


def measure(folder, versions, rounds):
    pack = builtin("cuda")
    plans = choose([Support(pack, parse_versions(versions, pack), versions)], [], HEADERS, True)
    check = [*TOOL, "check", "--cuda", versions]
    size, results = 0, []
    for plan in plans.plans:
        toolchain, release = assemble(plan, str(folder)), dict(plan.versions)["cuda"]
        size += sum(pin.size for pin in libraries()["cuda"].releases[release].values())
        nvcc = [toolchain.nvcc, "-ccbin", toolchain.host, "-c", "-o", str(folder.parent / "a.o")]
        nvcc += [word for path in toolchain.include_dirs for word in ("-isystem", path)]
        ours = [*check, "--no-cache", "--select", "compile", "--compile-with", f"cuda={release}"]
        spent = [[seconds([*run, unit], folder, rounds) for unit in UNITS] for run in (ours, nvcc)]
        for unit, own, base in zip(UNITS, *spent, strict=True):
            print(f"  {unit:42}{own:7.2f} /{base:7.2f} = {own / base:5.2f}")
        results.append(show(f"{plan.label}: all / nvcc -c", *map(sum, spent), UNIT_LIMIT))
    seconds([*check, "--compile"], folder, 1)
    again, plain = (seconds([*check, *more], folder, 3) for more in (["--compile"], []))
    results.append(show("a second run / a plain check", again, plain, RERUN_LIMIT))
    print(f"every part of these toolchains: {store.megabytes(size)} (at most {MEGABYTE_LIMIT})")
    return all(results) and size < MEGABYTE_LIMIT * 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--cuda", default="12", metavar="VERSIONS")
    parser.add_argument("--rounds", type=int, default=1, metavar="N")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        os.environ[store.VARIABLE] = str(store.folder())
        os.environ |= {"CUDNNCOMPAT_CACHE_DIR": f"{scratch}/cache", "PYTHONPATH": str(ROOT)}
        (folder := Path(scratch, "tree")).mkdir()
        for name, text in UNITS.items():
            (folder / name).write_text(text)
        return int(not measure(folder, arguments.cuda, arguments.rounds))


if __name__ == "__main__":
    sys.exit(main())
