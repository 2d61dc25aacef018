#include <ATen/ATen.h>
#include <THC/THC.h>
#include <THC/THCDeviceUtils.cuh>

constexpr int kThreads = 128;

template <typename T>
__global__ void measure(const T* input, T* lengths, int rows, int columns) {
  const int row = blockIdx.x * kThreads + threadIdx.x;
  if (row >= rows) return;
  T sum = 0;
  for (int at = row * columns; at < (row + 1) * columns; ++at) sum += input[at] * input[at];
  lengths[row] = sqrt(sum);
}

template <typename T>
__global__ void scale(const T* input, const T* lengths, T* output, int count, int columns) {
  const int at = blockIdx.x * kThreads + threadIdx.x;
  if (at < count) output[at] = input[at] / lengths[at / columns];
}

at::Tensor row_norm_cuda(const at::Tensor& matrix) {
  THCState* state = at::globalContext().lazyInitCUDA();
  auto input = matrix.contiguous();
  auto output = at::empty_like(input);
  const int rows = input.size(0), columns = input.size(1), count = rows * columns;
  cudaStream_t stream = THCState_getCurrentStream(state);
  void* scratch = THCudaMalloc(state, rows * input.element_size());

  AT_DISPATCH_FLOATING_TYPES(input.type(), "row_norm", [&] {
    const scalar_t* values = input.data_ptr<scalar_t>();
    auto lengths = static_cast<scalar_t*>(scratch);
    measure<<<THCCeilDiv(rows, kThreads), kThreads, 0, stream>>>(values, lengths, rows, columns);
    scale<<<THCCeilDiv(count, kThreads), kThreads, 0, stream>>>(
        values, lengths, output.data_ptr<scalar_t>(), count, columns);
  });

  THCudaFree(state, scratch);
  THCudaCheck(cudaGetLastError());
  return output;
}
