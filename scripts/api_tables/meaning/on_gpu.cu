// Uses each fix whose result needs a GPU. A wrong location or order of arguments would compile.
#include <cuda.h>

#include <cub/thread/thread_operators.cuh>
#include <cub/util_ptx.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <initializer_list>

#include "show.h"

static const size_t kBytes = 1 << 21;
static int evaluations;
static int counted(int device) { return ++evaluations, device; }

// Advice about a missing device gave status 101, and now gives 1. There is no fix in a project
// that names the former, so these two count as the same.
template <typename Status>
static Status merged(Status status) {
  return status == 101 ? Status(1) : status;
}

static void showRange(const char* label, float* data) {
  cudaDeviceSynchronize();
  cudaGetLastError();
  for (auto which : {cudaMemRangeAttributeReadMostly, cudaMemRangeAttributePreferredLocation,
                     cudaMemRangeAttributeAccessedBy, cudaMemRangeAttributeLastPrefetchLocation}) {
    int value = 99;
    cudaMemRangeGetAttribute(&value, sizeof value, which, data, kBytes);
    show(label, value);
  }
}

static void locations(cudaStream_t stream) {
  float* data;
  show("allocate", cudaMallocManaged(&data, kBytes));
  CUdeviceptr address = CUdeviceptr(data);
  // The last two are no device. Some advice ignores the device, and the rest must fail.
  for (int place : {0, cudaCpuDeviceId, cudaInvalidDeviceId, 99}) {
    for (int advice = 1; advice <= 6; ++advice) {
      char label[64];
      snprintf(label, sizeof label, "cudaMemAdvise %d on %d", advice, place);
      show(label, merged(cudaMemAdvise(data, kBytes, cudaMemoryAdvise(advice), counted(place))));
      showRange(label, data);
    }
    for (int advice = 1; advice <= 6; ++advice) {
      char label[64];
      snprintf(label, sizeof label, "cuMemAdvise %d on %d", advice, place);
      show(label, merged(cuMemAdvise(address, kBytes, CUmem_advise(advice), counted(place))));
      showRange(label, data);
    }
  }
  for (int place : {0, cudaCpuDeviceId, cudaInvalidDeviceId, 99}) {
    show("cudaMemPrefetchAsync", cudaMemPrefetchAsync(data, kBytes, counted(place), stream));
    showRange("cudaMemPrefetchAsync", data);
  }
  for (int place : {0, cudaCpuDeviceId, cudaInvalidDeviceId, 99}) {
    show("with no stream", cudaMemPrefetchAsync(data, kBytes, counted(place)));
    showRange("with no stream", data);
  }
  for (int place : {0, cudaCpuDeviceId, cudaInvalidDeviceId, 99}) {
    show("cuMemPrefetchAsync", cuMemPrefetchAsync(address, kBytes, counted(place), stream));
    showRange("cuMemPrefetchAsync", data);
  }
  show("evaluations", evaluations);

  show("runtime, GPU", cudaMemAdvise(data, kBytes, cudaMemAdviseSetPreferredLocation, 0));
  show("runtime, GPU", cudaMemPrefetchAsync(data, kBytes, 0, stream));
  showRange("runtime, GPU", data);
  show("runtime, CPU", cudaMemAdvise(data, kBytes, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId));
  show("runtime, CPU", cudaMemPrefetchAsync(data, kBytes, cudaCpuDeviceId, stream));
  showRange("runtime, CPU", data);
  show("no stream, GPU", cudaMemPrefetchAsync(data, kBytes, 0));
  showRange("no stream, GPU", data);
  show("no stream, CPU", cudaMemPrefetchAsync(data, kBytes, cudaCpuDeviceId));
  showRange("no stream, CPU", data);
  show("driver, GPU", cuMemAdvise(address, kBytes, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, 0));
  show("driver, GPU", cuMemPrefetchAsync(address, kBytes, 0, stream));
  showRange("driver, GPU", data);
  show("driver, CPU", cuMemAdvise(address, kBytes, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_DEVICE_CPU));
  show("driver, CPU", cuMemPrefetchAsync(address, kBytes, CU_DEVICE_CPU, stream));
  showRange("driver, CPU", data);
  cudaFree(data);
}

__global__ void nothing() {}

static cudaGraphNode_t kernelIn(cudaGraph_t graph) {
  cudaGraphNode_t node;
  cudaKernelNodeParams launch = {(void*)nothing, dim3(1), dim3(1)};
  show("kernel node", cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch));
  return node;
}

// Asks for the edge between two nodes in every way.
static void showEdge(cudaGraph_t graph, cudaGraphNode_t first, cudaGraphNode_t second) {
  cudaGraphNode_t from = nullptr, to = nullptr;
  size_t count = 1;
  auto found = [&](const char* label) {
    show(label, count * 100 + (from == first) * 10 + (to == second));
    from = to = nullptr, count = 1;
  };
  show("cudaGraphGetEdges", cudaGraphGetEdges(graph, &from, &to, &count));
  found("cudaGraphGetEdges");
  show("cuGraphGetEdges", cuGraphGetEdges(graph, &from, &to, &count));
  found("cuGraphGetEdges");
  show("cudaGraphNodeGetDependencies", cudaGraphNodeGetDependencies(second, &from, &count));
  found("cudaGraphNodeGetDependencies");
  show("cuGraphNodeGetDependencies", cuGraphNodeGetDependencies(second, &from, &count));
  found("cuGraphNodeGetDependencies");
  show("cudaGraphNodeGetDependentNodes", cudaGraphNodeGetDependentNodes(first, &to, &count));
  found("cudaGraphNodeGetDependentNodes");
  show("cuGraphNodeGetDependentNodes", cuGraphNodeGetDependentNodes(first, &to, &count));
  found("cuGraphNodeGetDependentNodes");
}

static void graphs() {
  cudaGraph_t graph;
  cudaGraphCreate(&graph, 0);
  cudaGraphNode_t first = kernelIn(graph), second = kernelIn(graph);
  // The second time, each call must fail.
  for (int n : {1, 2}) show("cudaGraphAddDependencies", cudaGraphAddDependencies(graph, &first, &second, 1));
  showEdge(graph, first, second);
  for (int n : {1, 2}) show("cudaGraphRemoveDependencies", cudaGraphRemoveDependencies(graph, &first, &second, 1));
  for (int n : {1, 2}) show("cuGraphAddDependencies", cuGraphAddDependencies(graph, &first, &second, 1));
  showEdge(graph, first, second);
  for (int n : {1, 2}) show("cuGraphRemoveDependencies", cuGraphRemoveDependencies(graph, &first, &second, 1));
  showEdge(graph, first, second);
#if CUDART_VERSION >= 12030
  // An edge with data, which the old forms cannot show.
  CUgraphEdgeData early = {CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, 0, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
  show("edge with data", cuGraphAddDependencies_v2(graph, &first, &second, &early, 1));
  showEdge(graph, first, second);
  show("remove edge with data", cudaGraphRemoveDependencies(graph, &first, &second, 1));
  show("remove edge with data", cuGraphRemoveDependencies(graph, &first, &second, 1));
  cuGraphRemoveDependencies_v2(graph, &first, &second, &early, 1);

  cudaGraphNodeParams empty = {cudaGraphNodeTypeEmpty};
  show("cudaGraphAddNode", cudaGraphAddNode(&second, graph, &first, 1, &empty));
  showEdge(graph, first, second);
  cudaGraphDestroyNode(second);
  CUgraphNodeParams blank = {CU_GRAPH_NODE_TYPE_EMPTY};
  show("cuGraphAddNode", cuGraphAddNode(&second, graph, &first, 1, &blank));
  showEdge(graph, first, second);
#endif
  cudaGetLastError();
}

static void captures(cudaStream_t stream) {
  cudaGraph_t graph;
  cudaStreamCaptureStatus status;
  CUstreamCaptureStatus state;
  const cudaGraphNode_t* last;
  cudaGraphNode_t node = nullptr;
  size_t count = 9;
  auto found = [&](const char* label) {
    show(label, count * 10 + (count && last[count - 1] == node));
    count = 0;
    node = kernelIn(graph);
  };
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  show("capture", cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &last, &count));
  found("capture");
  show("capture, set", cudaStreamUpdateCaptureDependencies(stream, &node, 1, cudaStreamSetCaptureDependencies));
  show("capture, set", cudaStreamGetCaptureInfo_v2(stream, &status, nullptr, &graph, &last, &count));
  found("capture, set");
  show("capture, add", cudaStreamUpdateCaptureDependencies(stream, &node, 1));
  show("capture, add", cuStreamGetCaptureInfo(stream, &state, nullptr, &graph, &last, &count));
  found("capture, add");
  show("capture, driver", cuStreamUpdateCaptureDependencies(stream, &node, 1, CU_STREAM_SET_CAPTURE_DEPENDENCIES));
  show("capture, driver", cuStreamGetCaptureInfo_v2(stream, &state, nullptr, &graph, &last, &count));
  found("capture, driver");
  show("capture", status * 10 + state);
  cudaStreamEndCapture(stream, &graph);
  cudaGetLastError();
}

__global__ void warps() {
  using Reduce = cub::WarpReduce<float>;
  __shared__ Reduce::TempStorage scratch;
  int lane = threadIdx.x;
  auto largest = Reduce(scratch).Reduce(lane - 7.5f, cub::Max());
  cub::CTA_SYNC();
  auto smallest = Reduce(scratch).Reduce(lane - 7.5f, cub::Min());
  cub::WARP_SYNC(0xffffffffu);
  auto every = cub::CTA_SYNC_AND(lane < 31);
  auto some = cub::CTA_SYNC_OR(lane == 31);
  auto all = cub::WARP_ALL(lane < 31, 0xffffffffu);
  auto any = cub::WARP_ANY(lane == 31, 0xffffffffu);
  auto odd = cub::WARP_BALLOT(lane % 2, 0xffffffffu);
  auto id = cub::LaneId();
  if (lane == 0) show("Max", largest), show("Min", smallest);
  cub::CTA_SYNC();
  if (lane == 5) show("CTA_SYNC_AND", every), show("CTA_SYNC_OR", some), show("WARP_ALL", all);
  if (lane == 5) show("WARP_ANY", any), show("WARP_BALLOT", odd), show("LaneId", id);
}

static void fields(int device) {
  cudaDeviceProp card;
  cudaGetDeviceProperties(&card, device);
  show("clockRate", card.clockRate);
  show("memoryClockRate", card.memoryClockRate);
  show("computeMode", card.computeMode);
  show("deviceOverlap", card.deviceOverlap);
  show("kernelExecTimeoutEnabled", card.kernelExecTimeoutEnabled);
  show("maxTexture1DLinear", card.maxTexture1DLinear);
  show("singleToDoublePrecisionPerfRatio", card.singleToDoublePrecisionPerfRatio);
}

static void contexts() {
  CUcontext context;
  unsigned flags = 0;
  for (int device : {0, 99}) {
    show("cuCtxCreate", cuCtxCreate(&context, CU_CTX_SCHED_YIELD, device));
    cuCtxGetFlags(&flags);
    show("cuCtxCreate", flags);
    show("cuCtxCreate_v2", cuCtxCreate_v2(&context, CU_CTX_SCHED_SPIN, device));
    cuCtxGetFlags(&flags);
    show("cuCtxCreate_v2", flags);
  }
}

int main() {
  cudaStream_t stream;
  if (cudaStreamCreate(&stream)) return puts("there is no GPU"), 1;
  locations(stream);
  graphs();
  captures(stream);
  warps<<<1, 32>>>();
  show("warps", cudaThreadSynchronize());
  fields(0);
  contexts();
}
