#include <torch/extension.h>

#define CHECK_CUDA(x) AT_CHECK(x.is_cuda(), #x " must be on the GPU")

at::Tensor row_norm_cuda(const at::Tensor& input);

at::Tensor row_norm(const at::Tensor& input) {
  CHECK_CUDA(input);
  AT_CHECK(input.dim() == 2, "expected 2 dimensions, got ", input.dim());
  return row_norm_cuda(input);
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("row_norm", &row_norm, "Scale each row to length 1");
}
