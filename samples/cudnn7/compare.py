"""Runs the built `convolve` with each preference, and compares it with PyTorch on the processor.

python compare.py ./convolve
"""

import subprocess
import sys

import torch

LIMITS = {"fastest": float("inf"), "frugal": 0, "65536": 65536, "4194304": 4194304}

torch.manual_seed(0)
x, w, dy = torch.randn(8, 64, 32, 32), torch.randn(64, 64, 3, 3), torch.randn(8, 64, 32, 32)
inputs = b"".join(tensor.numpy().tobytes() for tensor in (x, w, dy))
x, w = x.double().requires_grad_(), w.double().requires_grad_()
y = torch.nn.functional.conv2d(x, w, padding=1)
expected = y.detach(), *torch.autograd.grad(y, (x, w), dy.double())

for preference, limit in LIMITS.items():
    done = subprocess.run([sys.argv[1], preference], input=inputs, capture_output=True)
    assert done.returncode == 0, done.stderr
    workspaces = [int(size) for size in done.stderr.split()]
    values = torch.frombuffer(bytearray(done.stdout), dtype=torch.float32)
    pairs = zip(values.split([each.numel() for each in expected]), expected, strict=True)
    error = max(
        (ours - theirs.flatten()).abs().max() / theirs.abs().max() for ours, theirs in pairs
    )
    print(f"{preference}: workspaces {workspaces}, relative error {error:.1e}")
    # From cuDNN 8 on, the default math may round the inputs to TF32.
    assert max(workspaces) <= limit and error < 2e-3
