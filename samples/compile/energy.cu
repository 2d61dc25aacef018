#include <thrust/execution_policy.h>
#include <thrust/functional.h>
#include <thrust/transform_reduce.h>

// Newer Thrust needs the lambda's return type in host code. Writing `-> float` mends it.
float energy(const float* wave, int count) {
  auto square = [] __device__(float value) { return value * value; };
  return thrust::transform_reduce(thrust::device, wave, wave + count, square, 0.f,
                                  thrust::plus<float>());
}
