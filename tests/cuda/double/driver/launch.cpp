// Kernels, which run nothing, host functions, and graphs, which replay only those.

#include <set>
#include <string>
#include <utility>

#include "tests/cuda/double/driver/call.h"
#include "tests/cuda/double/driver/handles.h"
#include "tests/cuda/double/driver/memory.h"
#include "tests/cuda/double/driver/timeline.h"

// A function's handle is the address of its name.
struct CUmod_st {
  std::set<std::string> functions;
};

struct CUgraphExec_st {
  CUgraph_st graph;
};

using namespace cuda_double;

namespace {

const char* name_of(CUfunction function) { return reinterpret_cast<const char*>(function); }

CUresult load(CUmodule* module, const void* source) {
  return module && source ? give(module, create<CUmod_st>()) : CUDA_ERROR_INVALID_VALUE;
}

CUresult launch_kernel(CUfunction function, CUstream handle) {
  const Stream* stream = find_stream(handle);
  if (!function || !stream) return CUDA_ERROR_INVALID_HANDLE;
  if (stream->capture) return CUDA_SUCCESS;
  report(CUpti_ActivityKernel9{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                               .contextId = context_id,
                               .streamId = stream->id,
                               .gridX = 1,
                               .gridY = 1,
                               .gridZ = 1,
                               .blockX = 1,
                               .blockY = 1,
                               .blockZ = 1,
                               .name = name_of(function)});
  return CUDA_SUCCESS;
}

CUresult launch_host_call(CUstream handle, HostCall call) {
  Stream* stream = find_stream(handle);
  if (!stream) return CUDA_ERROR_INVALID_HANDLE;
  if (!call.function) return CUDA_ERROR_INVALID_VALUE;
  enqueue(*stream, call);
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  return CALL(cuModuleLoad, module, path).run([&] { return load(module, path); });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return CALL(cuModuleLoadData, module, image).run([&] { return load(module, image); });
}

CUresult cuModuleUnload(CUmodule module) {
  return CALL(cuModuleUnload, module).run([&] {
    return destroy(module) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return CALL(cuModuleGetFunction, function, module, name).run([&] {
    if (!exists(module)) return CUDA_ERROR_INVALID_HANDLE;
    if (!name) return CUDA_ERROR_INVALID_VALUE;
    const char* kept = module->functions.insert(name).first->c_str();
    return give(function, reinterpret_cast<CUfunction>(const_cast<char*>(kept)));
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  return CALL(cuLaunchKernel, function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
              stream, arguments, extra)
      .launches(name_of(function))
      .run([&] { return launch_kernel(function, stream); });
}

extern "C" CUresult cuLaunchKernel_ptsz(CUfunction function, unsigned grid_x, unsigned grid_y,
                                        unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                                        unsigned shared_bytes, CUstream stream, void** arguments,
                                        void** extra) {
  return CALL(cuLaunchKernel_ptsz, function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
              stream, arguments, extra)
      .launches(name_of(function))
      .run([&] { return launch_kernel(function, per_thread(stream)); });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra) {
  return CALL(cuLaunchKernelEx, config, function, arguments, extra).launches(name_of(function)).run([&] {
    return config ? launch_kernel(function, config->hStream) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* argument) {
  return CALL(cuLaunchHostFunc, stream, function, argument).run([&] {
    return launch_host_call(stream, {function, argument});
  });
}

extern "C" CUresult cuLaunchHostFunc_ptsz(CUstream stream, CUhostFn function, void* argument) {
  return CALL(cuLaunchHostFunc_ptsz, stream, function, argument).run([&] {
    return launch_host_call(per_thread(stream), {function, argument});
  });
}

CUresult cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode mode) {
  return CALL(cuStreamBeginCapture_v2, handle, mode).run([&] {
    Stream* stream = find_stream(handle);
    if (!stream) return CUDA_ERROR_INVALID_HANDLE;
    if (stream == find_stream(CU_STREAM_LEGACY)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return stream->capture ? CUDA_ERROR_ILLEGAL_STATE : give(&stream->capture, create<CUgraph_st>());
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return CALL(cuStreamEndCapture, handle, graph).run([&] {
    Stream* stream = find_stream(handle);
    if (!stream) return CUDA_ERROR_INVALID_HANDLE;
    return stream->capture ? give(graph, std::exchange(stream->capture, nullptr)) : CUDA_ERROR_ILLEGAL_STATE;
  });
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return CALL(cuStreamIsCapturing, handle, status).run([&] {
    const Stream* stream = find_stream(handle);
    if (!stream) return CUDA_ERROR_INVALID_HANDLE;
    return give(status, stream->capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
  });
}

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  return CALL(cuGraphCreate, graph, flags).run([&] {
    return graph ? give(graph, create<CUgraph_st>()) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return CALL(cuGraphDestroy, graph).run([&] {
    return destroy(graph) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  return CALL(cuGraphInstantiateWithFlags, executable, graph, flags).run([&] {
    if (!executable || !exists(graph)) return CUDA_ERROR_INVALID_VALUE;
    return give(executable, create(CUgraphExec_st{*graph}));
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream handle) {
  return CALL(cuGraphLaunch, executable, handle).run([&] {
    Stream* stream = find_stream(handle);
    if (!stream || !exists(executable)) return CUDA_ERROR_INVALID_VALUE;
    // What backs all of the graph's allocations has one record, with no address.
    if (const std::size_t bytes = std::exchange(executable->graph.allocated_bytes, 0))
      report(
          memory_record(allocated, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, 0, round_up(bytes, pool_granularity)));
    for (const HostCall call : executable->graph.calls) enqueue(*stream, call);
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return CALL(cuGraphExecDestroy, executable).run([&] {
    return destroy(executable) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}
