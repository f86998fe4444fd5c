// An injection library that logs what CUPTI says, uninterpreted. It shares no code with torchleak's.
#include <cupti.h>
#include <dlfcn.h>
#include <unwind.h>

#include <atomic>
#include <cstring>
#include <string_view>
#include <thread>

#include "line.h"

namespace {

constexpr size_t kBufferBytes = size_t{1} << 20U;

std::atomic<bool> is_exiting;
std::thread* flusher;
pid_t owner;
uint64_t flushes;
uint64_t failed_flushes;

std::string module_of(void* address) {
  Dl_info found{};
  return dladdr(address, &found) != 0 && found.dli_fname != nullptr ? found.dli_fname : "?";
}

// The modules of the callers, innermost first, each followed by a semicolon.
std::string stack() {
  std::string modules;
  const auto add = [](_Unwind_Context* frame, void* text) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as integers.
    const std::string path = module_of(reinterpret_cast<void*>(_Unwind_GetIP(frame)));
    *static_cast<std::string*>(text) += path.substr(path.rfind('/') + 1) + ';';
    return _URC_NO_REASON;
  };
  _Unwind_Backtrace(add, &modules);
  return modules;
}

// The parameters of each allocation begin as cuMemAlloc's do, and those of each free as cuMemFree's.
void add_parameters(Line& line, CUpti_CallbackId id, const void* parameters) {
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocHost_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemHostAlloc:
    case CUPTI_DRIVER_TRACE_CBID_cuMemHostAlloc_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync_ptsz:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync_ptsz: {
      cuMemAlloc_v2_params allocation;
      std::memcpy(&allocation, parameters, sizeof allocation);
      line.number("allocated", *allocation.dptr).number("bytes", allocation.bytesize).text("stack", stack());
      break;
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemFreeHost:
    case CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync_ptsz: {
      cuMemFree_v2_params release;
      std::memcpy(&release, parameters, sizeof release);
      line.number("freed", release.dptr);
      break;
    }
    default: break;
  }
}

void on_callback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) return Line("resource").number("id", id).write();
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (call.callbackSite != CUPTI_API_EXIT) return;
  const bool is_driver = domain == CUPTI_CB_DOMAIN_DRIVER_API;
  Line line(is_driver ? "driver" : "runtime");
  line.text("name", call.functionName).number("id", id).number("correlation", call.correlationId);
  line.number("thread", gettid());
  if (is_driver) {
    const CUresult result = *static_cast<const CUresult*>(call.functionReturnValue);
    line.number("result", result);
    if (result == CUDA_SUCCESS) add_parameters(line, id, call.functionParams);
    // The field is valid only for launches.
    if (std::string_view(call.functionName).starts_with("cuLaunchKernel") && call.symbolName != nullptr)
      line.text("symbol", call.symbolName);
  }
  line.write();
}

void on_buffer_wanted(uint8_t** buffer, size_t* size, size_t* max_records) {
  *buffer = static_cast<uint8_t*>(std::calloc(kBufferBytes, 1));
  *size = kBufferBytes;
  *max_records = 0;
}

void on_buffer_full(CUcontext context, uint32_t stream, uint8_t* buffer, size_t /*size*/, size_t used) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (size_t index = 0; index < used; ++index)
    hex += {kDigits[buffer[index] / 16], kDigits[buffer[index] % 16]};
  std::string offsets;
  for (CUpti_Activity* record = nullptr; cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;)
    offsets += std::to_string(reinterpret_cast<uint8_t*>(record) - buffer) + ' ';
  size_t dropped = 0;
  cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
  Line("buffer").number("dropped", dropped).text("offsets", offsets).text("hex", hex).write();
  std::free(buffer);
}

void flush_regularly() {
  while (!is_exiting) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    ++(cuptiActivityFlushAll(0) == CUPTI_SUCCESS ? flushes : failed_flushes);
  }
}

void finish() {
  if (getpid() != owner) return;
  is_exiting = true;
  flusher->join();
  const CUptiResult forced = cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  Line line("end");
  line.number("forced_flush", forced).number("flushes", flushes).number("failed_flushes", failed_flushes);
  line.write();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the driver calls it by this name.
extern "C" int InitializeInjection() {
  if (flusher != nullptr) return 1;
  uint32_t version = 0;
  cuptiGetVersion(&version);
  Line start("start");
  start.number("user", geteuid()).number("version", version);
  start.text("cupti", module_of(reinterpret_cast<void*>(cuptiSubscribe)));
  CUpti_SubscriberHandle subscriber = nullptr;
  start.number("subscribe", cuptiSubscribe(&subscriber, on_callback, nullptr));
  start.number("enable_driver", cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
  start.number("enable_runtime", cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API));
  start.number("enable_resource", cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE));
  start.number("enable_buffers", cuptiActivityRegisterCallbacks(on_buffer_wanted, on_buffer_full));
  start.number("enable_memory", cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMORY2));
  start.number("enable_pools", cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMORY_POOL));
  start.write();
  owner = getpid();
  flusher = new std::thread(flush_regularly);
  std::atexit(finish);
  return 1;
}
