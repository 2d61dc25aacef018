// A use of each of PyTorch's fix rows, for scripts/check_torch_fixes.py. PyTorch 1.4 compiles it.
#include <ATen/ATen.h>
#include <TH/TH.h>
#include <THC/THC.h>
#include <THC/THCGeneral.h>
#include <THC/THCDeviceUtils.cuh>
#include <THC/THCNumerics.cuh>

#include <type_traits>

#define EXPECT_TYPE(variable, type) static_assert(std::is_same<decltype(variable), type>::value, "")

extern THCState* shared_state;

void checks(int n, cublasStatus_t dense, cusparseStatus_t sparse) {
  AT_CHECK(n > 0, "n is ", n);
  AT_WARN("n is ", n);
  THCudaCheck(cudaGetLastError());
  THCublasCheck(dense);
  THCusparseCheck(sparse);
}

void dispatch(at::Tensor tensor) {
  AT_DISPATCH_FLOATING_TYPES(tensor.type(), "a", [&] { *tensor.data_ptr<scalar_t>() = 0; });
  AT_DISPATCH_ALL_TYPES_AND_HALF(tensor.type(), "b", [&] { *tensor.data_ptr<scalar_t>() = 0; });
}

void divide(long n, short small) {
  auto blocks = THCCeilDiv(n, 512L);
  auto few = THCCeilDiv(small, small);
  EXPECT_TYPE(blocks, long);
  EXPECT_TYPE(few, short);
}

void allocate() {
  THCState* state = at::globalContext().lazyInitCUDA();
  auto memory = THCudaMalloc(state, 64);
  EXPECT_TYPE(memory, void*);
  THCudaFree(state, memory);
}

void streams() {
  THCState* state = at::globalContext().getTHCState();
  auto one = THCState_getCurrentStream(state);
  auto other = THCState_getCurrentStream(at::globalContext().getTHCState());
  EXPECT_TYPE(one, cudaStream_t);
  EXPECT_TYPE(other, cudaStream_t);
}
