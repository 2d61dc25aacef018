"""Runs PyTorch's fix rows on a GPU, and compares their results with PyTorch's own.

    cp scripts/api_tables/torch_uses.cu uses.cu
    cudnncompat fix --unsafe --select api --support torch=1.4 uses.cu
    python scripts/run_torch_fixes.py uses.cu

It builds the fixed file with the installed PyTorch.
"""

import sys
from itertools import product
from pathlib import Path

import torch
from torch.utils.cpp_extension import load_inline

BINDINGS = """
void checks(int, cublasStatus_t, cusparseStatus_t);
void check(int n) { checks(n, CUBLAS_STATUS_SUCCESS, CUSPARSE_STATUS_SUCCESS); }
void allocate();
void gemm(char, char, int, at::Tensor, at::Tensor, float, at::Tensor);
void gemv(char, at::Tensor, at::Tensor, float, at::Tensor);
void gemm_batched(char, char, int, at::Tensor, at::Tensor, float, at::Tensor, at::Tensor);
"""
ERRORS = "n is 0", "n is one", "n > 2", "n is three", "n is four"

uses = load_inline(
    "uses",
    cpp_sources="#include <ATen/cuda/CUDAContext.h>" + BINDINGS,
    cuda_sources=Path(sys.argv[1]).read_text("utf-8"),
    functions=["check", "allocate", "gemm", "gemv", "gemm_batched"],
)
uses.allocate()
uses.check(len(ERRORS))
for n, message in enumerate(ERRORS):
    try:
        uses.check(n)
    except RuntimeError as error:
        if message not in str(error):
            raise
    else:
        raise SystemExit(f"no error for: {message}")


def stored(matrix: torch.Tensor, trans: str = "n") -> torch.Tensor:
    """Return a matrix as BLAS reads it, with a gap after each column."""
    columns = matrix.t() if trans == "n" else matrix
    return torch.nn.functional.pad(columns, (0, 3)).contiguous()[:, :-3]


sizes, count = ((5, 4, 3), (1, 4, 3), (5, 1, 1), (5, 4, 0)), 0
places = product(("cpu", "cuda"), (torch.float32, torch.float64))
for (device, dtype), (m, n, k), ta, tb, beta in product(places, sizes, "nt", "nt", (0, 0.5)):
    a, b, c = (torch.randn(size).to(device, dtype) for size in ((m, k), (k, n), (m, n)))
    expected = 2 * a @ b + beta * c
    # With a beta of 0, BLAS does not read the old result.
    c = c if beta else c * float("nan")
    left, right = stored(a, ta), stored(b, tb)
    uses.gemm(ta, tb, k, left, right, beta, result := stored(c))
    torch.testing.assert_close(result.t(), expected)
    if k:
        uses.gemv(ta, left, b[:, 0], beta, result := c.clone()[:, 0])
        torch.testing.assert_close(result, expected[:, 0])
    if k and (device, dtype) == ("cuda", torch.float32):
        result = stored(c)
        addresses = [each.data_ptr() for each in (left, right, result)]
        uses.gemm_batched(ta, tb, k, left, right, beta, result, torch.tensor(addresses).cuda())
        torch.testing.assert_close(result.t(), expected)
    count += 1
print(f"{len(ERRORS)} errors and {count} products are as expected")
