/* Uses each fix that has a form of its own for C. */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdio.h>

enum { kBytes = 1 << 21 };
static void* data;

#define SHOW(label, call) show(label, _Generic(call, cudaError_t: 1, CUresult: 2, default: 0), call)

static void show(const char* label, int type, int status) {
  int preferred = 99, prefetched = 99;
  cudaDeviceSynchronize();
  cudaMemRangeGetAttribute(&preferred, 4, cudaMemRangeAttributePreferredLocation, data, kBytes);
  cudaMemRangeGetAttribute(&prefetched, 4, cudaMemRangeAttributeLastPrefetchLocation, data, kBytes);
  printf("%s: type %d, status %d, on %d and %d\n", label, type, status, preferred, prefetched);
}

int main(void) {
  if (cudaMallocManaged(&data, kBytes, cudaMemAttachGlobal)) return puts("there is no GPU"), 1;
  CUdeviceptr address = (CUdeviceptr)data;
  SHOW("runtime, GPU", cudaMemAdvise(data, kBytes, cudaMemAdviseSetPreferredLocation, 0));
  SHOW("runtime, GPU", cudaMemPrefetchAsync(data, kBytes, 0, NULL));
  SHOW("runtime, CPU", cudaMemAdvise(data, kBytes, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId));
  SHOW("runtime, CPU", cudaMemPrefetchAsync(data, kBytes, cudaCpuDeviceId, NULL));
  SHOW("driver, GPU", cuMemAdvise(address, kBytes, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, 0));
  SHOW("driver, GPU", cuMemPrefetchAsync(address, kBytes, 0, NULL));
  SHOW("driver, CPU", cuMemAdvise(address, kBytes, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_DEVICE_CPU));
  SHOW("driver, CPU", cuMemPrefetchAsync(address, kBytes, CU_DEVICE_CPU, NULL));
  return 0;
}
