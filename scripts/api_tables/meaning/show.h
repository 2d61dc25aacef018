// Prints a result with its type, so that two builds of one program can be compared line by line.
#pragma once
#include <cstdio>

template <typename T>
__host__ __device__ void show(const char* label, T value) {
  printf("%s: %.17g in %s\n", label, double(value), __PRETTY_FUNCTION__);
}
