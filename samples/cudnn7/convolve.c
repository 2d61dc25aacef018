/* A convolution and its two gradients, written for cuDNN 7.
 *
 * Usage: convolve fastest|frugal|LIMIT <inputs >results
 * It reads x, w and dy as floats, and writes y, dx and dw. compare.py drives it. */
#include <cuda_runtime.h>
#include <cudnn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call)                            \
  do {                                         \
    if ((call) != 0) {                         \
      fprintf(stderr, "failed: %s\n", #call);  \
      exit(1);                                 \
    }                                          \
  } while (0)

enum { BATCH = 8, CHANNELS = 64, SIDE = 32, KERNEL = 3 };
enum { IMAGE = BATCH * CHANNELS * SIDE * SIDE, FILTER = CHANNELS * CHANNELS * KERNEL * KERNEL };

static float staging[IMAGE];

static void *allocate(size_t bytes) {
  void *block = NULL;
  CHECK(cudaMalloc(&block, bytes));
  return block;
}

static void *read_tensor(size_t count) {
  void *block = allocate(count * sizeof(float));
  CHECK(fread(staging, sizeof(float), count, stdin) != count);
  CHECK(cudaMemcpy(block, staging, count * sizeof(float), cudaMemcpyHostToDevice));
  return block;
}

static void write_tensor(const void *block, size_t count) {
  CHECK(cudaMemcpy(staging, block, count * sizeof(float), cudaMemcpyDeviceToHost));
  CHECK(fwrite(staging, sizeof(float), count, stdout) != count);
}

int main(int argc, char **argv) {
  CHECK(argc != 2);
  const size_t limit = strtoul(argv[1], NULL, 10);
  cudnnConvolutionFwdPreference_t forward = CUDNN_CONVOLUTION_FWD_SPECIFY_WORKSPACE_LIMIT;
  cudnnConvolutionBwdDataPreference_t data = CUDNN_CONVOLUTION_BWD_DATA_SPECIFY_WORKSPACE_LIMIT;
  cudnnConvolutionBwdFilterPreference_t weights =
      CUDNN_CONVOLUTION_BWD_FILTER_SPECIFY_WORKSPACE_LIMIT;
  if (strcmp(argv[1], "fastest") == 0) {
    forward = CUDNN_CONVOLUTION_FWD_PREFER_FASTEST;
    data = CUDNN_CONVOLUTION_BWD_DATA_PREFER_FASTEST;
    weights = CUDNN_CONVOLUTION_BWD_FILTER_PREFER_FASTEST;
  } else if (strcmp(argv[1], "frugal") == 0) {
    forward = CUDNN_CONVOLUTION_FWD_NO_WORKSPACE;
    data = CUDNN_CONVOLUTION_BWD_DATA_NO_WORKSPACE;
    weights = CUDNN_CONVOLUTION_BWD_FILTER_NO_WORKSPACE;
  }

  cudnnHandle_t handle;
  cudnnTensorDescriptor_t image;
  cudnnFilterDescriptor_t filter;
  cudnnConvolutionDescriptor_t conv;
  CHECK(cudnnCreate(&handle));
  CHECK(cudnnCreateTensorDescriptor(&image));
  CHECK(cudnnCreateFilterDescriptor(&filter));
  CHECK(cudnnCreateConvolutionDescriptor(&conv));
  CHECK(cudnnSetTensor4dDescriptor(image, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, BATCH, CHANNELS,
                                   SIDE, SIDE));
  CHECK(cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, CHANNELS, CHANNELS,
                                   KERNEL, KERNEL));
  CHECK(cudnnSetConvolution2dDescriptor(conv, 1, 1, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION,
                                        CUDNN_DATA_FLOAT));

  cudnnConvolutionFwdAlgo_t for_y;
  cudnnConvolutionBwdDataAlgo_t for_dx;
  cudnnConvolutionBwdFilterAlgo_t for_dw;
  CHECK(cudnnGetConvolutionForwardAlgorithm(handle, image, filter, conv, image, forward, limit,
                                            &for_y));
  CHECK(cudnnGetConvolutionBackwardDataAlgorithm(handle, filter, image, conv, image, data, limit,
                                                 &for_dx));
  CHECK(cudnnGetConvolutionBackwardFilterAlgorithm(handle, image, image, conv, filter, weights,
                                                   limit, &for_dw));
  size_t bytes[3];
  CHECK(cudnnGetConvolutionForwardWorkspaceSize(handle, image, filter, conv, image, for_y,
                                                &bytes[0]));
  CHECK(cudnnGetConvolutionBackwardDataWorkspaceSize(handle, filter, image, conv, image, for_dx,
                                                     &bytes[1]));
  CHECK(cudnnGetConvolutionBackwardFilterWorkspaceSize(handle, image, image, conv, filter, for_dw,
                                                       &bytes[2]));
  fprintf(stderr, "%zu %zu %zu\n", bytes[0], bytes[1], bytes[2]);

  const float one = 1, zero = 0;
  void *x = read_tensor(IMAGE), *w = read_tensor(FILTER), *dy = read_tensor(IMAGE);
  void *result = allocate(IMAGE * sizeof(float));
  CHECK(cudnnConvolutionForward(handle, &one, image, x, filter, w, conv, for_y, allocate(bytes[0]),
                                bytes[0], &zero, image, result));
  write_tensor(result, IMAGE);
  CHECK(cudnnConvolutionBackwardData(handle, &one, filter, w, image, dy, conv, for_dx,
                                     allocate(bytes[1]), bytes[1], &zero, image, result));
  write_tensor(result, IMAGE);
  CHECK(cudnnConvolutionBackwardFilter(handle, &one, image, x, image, dy, conv, for_dw,
                                       allocate(bytes[2]), bytes[2], &zero, filter, result));
  write_tensor(result, FILTER);
  return 0;
}
