"""Compares the built extension with PyTorch's own operator. It needs a GPU."""

import torch
from row_norm import row_norm

torch.manual_seed(0)
for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
    for dtype in (torch.float32, torch.float64):
        for shape in ((1, 1), (128, 3), (129, 257), (4000, 65)):
            with torch.cuda.stream(stream):
                matrix = torch.randn(shape[::-1], dtype=dtype, device="cuda").t()
                torch.testing.assert_close(row_norm(matrix), torch.nn.functional.normalize(matrix))
            print(f"{dtype} {shape}: the same")

held = torch.cuda.memory_allocated()
row_norm(matrix)
assert torch.cuda.memory_allocated() == held, "the scratch memory was not freed"

for wrong, message in ((torch.ones(2, 2), "on the GPU"), (torch.ones(2).cuda(), "got 1")):
    try:
        row_norm(wrong)
    except RuntimeError as error:
        if message not in str(error):
            raise
        print(f"refused: {message}")
    else:
        raise SystemExit(f"no error for: {message}")
