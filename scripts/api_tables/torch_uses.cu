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
THCState* own_state = at::globalContext().lazyInitCUDA();

void checks(int n, cublasStatus_t dense, cusparseStatus_t sparse) {
  AT_CHECK(n > 0, "n is ", n);
  AT_WARN("n is ", n);
  THArgCheck(n > 1, 1, "n is one");
  THAssert(n > 2);
  THAssertMsg(n > 3, "n is three");
  if (n == 4) THError("n is four");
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

// Each row of a tensor below is a column of BLAS's matrix. All compute c = 2 * a * b + beta * c.
void gemm(char ta, char tb, int k, at::Tensor a, at::Tensor b, float beta, at::Tensor c) {
  const bool is_float = c.scalar_type() == at::kFloat;
  if (c.is_cuda() && is_float) {
    THCudaBlas_Sgemm(own_state, ta, tb, c.size(1), c.size(0), k, 2, a.data_ptr<float>(),
        a.stride(0), b.data_ptr<float>(), b.stride(0), beta, c.data_ptr<float>(), c.stride(0));
  } else if (c.is_cuda()) {
    THCudaBlas_Dgemm(own_state, ta, tb, c.size(1), c.size(0), k, 2, a.data_ptr<double>(),
        a.stride(0), b.data_ptr<double>(), b.stride(0), beta, c.data_ptr<double>(), c.stride(0));
  } else if (is_float) {
    THFloatBlas_gemm(ta, tb, c.size(1), c.size(0), k, 2, a.data_ptr<float>(),
        a.stride(0), b.data_ptr<float>(), b.stride(0), beta, c.data_ptr<float>(), c.stride(0));
  } else {
    THDoubleBlas_gemm(ta, tb, c.size(1), c.size(0), k, 2, a.data_ptr<double>(),
        a.stride(0), b.data_ptr<double>(), b.stride(0), beta, c.data_ptr<double>(), c.stride(0));
  }
}

void gemv(char ta, at::Tensor a, at::Tensor b, float beta, at::Tensor c) {
  const bool is_float = c.scalar_type() == at::kFloat;
  if (c.is_cuda() && is_float) {
    THCudaBlas_Sgemv(own_state, ta, a.size(1), a.size(0), 2, a.data_ptr<float>(), a.stride(0),
        b.data_ptr<float>(), b.stride(0), beta, c.data_ptr<float>(), c.stride(0));
  } else if (c.is_cuda()) {
    THCudaBlas_Dgemv(own_state, ta, a.size(1), a.size(0), 2, a.data_ptr<double>(), a.stride(0),
        b.data_ptr<double>(), b.stride(0), beta, c.data_ptr<double>(), c.stride(0));
  } else if (is_float) {
    THFloatBlas_gemv(ta, a.size(1), a.size(0), 2, a.data_ptr<float>(), a.stride(0),
        b.data_ptr<float>(), b.stride(0), beta, c.data_ptr<float>(), c.stride(0));
  } else {
    THDoubleBlas_gemv(ta, a.size(1), a.size(0), 2, a.data_ptr<double>(), a.stride(0),
        b.data_ptr<double>(), b.stride(0), beta, c.data_ptr<double>(), c.stride(0));
  }
}

// `addresses` has those of the three matrices, on the GPU.
void gemm_batched(char ta, char tb, int k, at::Tensor a, at::Tensor b, float beta, at::Tensor c,
                  at::Tensor addresses) {
  auto list = static_cast<float**>(addresses.data_ptr());
  auto inputs = const_cast<const float**>(list);
  THCudaBlas_SgemmBatched(own_state, ta, tb, c.size(1), c.size(0), k, 2, inputs, a.stride(0),
      inputs + 1, b.stride(0), beta, list + 2, c.stride(0), 1);
}
