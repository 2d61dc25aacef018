// Uses each fix of CUB and Thrust whose result a machine without a GPU can show.
#include <thrust/execution_policy.h>
#include <thrust/functional.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>

#include <cstdint>
#include <cub/cub.cuh>

#include "show.h"

struct Halve : thrust::unary_function<unsigned char, float> {
  __host__ __device__ float operator()(unsigned char x) const { return x / 2.f; }
};

struct Add : public thrust::binary_function<int, int, int> {
  __host__ __device__ int operator()(int a, int b) const { return a + b; }
};

template <typename Iterator>
void walk(const char* label, Iterator first) {
  Iterator last = first + 5;
  show(label, *first);
  show(label, first[3]);
  // Thrust 2.0 may count in `long long` and not `long`, so a use that subtracts gets no fix.
  show(label, sizeof(last - first));
  show(label, long(first - last));
  show(label, first == last);
  show(label, thrust::reduce(thrust::host, first, last));
}

int main() {
  const unsigned char pixels[] = {201, 200, 200};
  auto halves = thrust::make_transform_iterator(pixels, Halve());
  show("unary_function", thrust::reduce(halves, halves + 3));
  show("binary_function", thrust::reduce(pixels, pixels + 3, 0, Add()));

  show("Sum", cub::Sum()(pixels[0], pixels[1]));
  show("Difference", cub::Difference()(1u, 2));
  show("Division", cub::Division()(7, 2.f));
  show("Equality", cub::Equality()(2, 2.0));
  show("Inequality", cub::Inequality()(2, 2.5));
  show("Max", thrust::reduce(pixels, pixels + 3, -1, cub::Max()));
  show("Min", thrust::reduce(pixels, pixels + 3, 999.f, cub::Min()));

  walk("counting int", cub::CountingInputIterator<int>(-2));
  walk("counting int64_t", cub::CountingInputIterator<int64_t>(1L << 40));
  walk("counting size_t", cub::CountingInputIterator<size_t>(7));
  walk("constant", cub::ConstantInputIterator<float>(3));
}
