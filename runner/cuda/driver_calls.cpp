#include "runner/cuda/driver_calls.h"

#include "runner/cuda/session.h"

// `f` takes a null stream to be the legacy one, and `f_ptsz` to be the thread's own. They have the same
// parameters.
#define CALL(name) \
  Function<name##_params> { CUPTI_DRIVER_TRACE_CBID_##name }
#define STREAM_CALL(name) \
  Function<name##_params> { CUPTI_DRIVER_TRACE_CBID_##name, CUPTI_DRIVER_TRACE_CBID_##name##_ptsz }

namespace torchleak::cuda {
namespace {

// CUPTI_CB_DOMAIN_STATE and its fatal error, which the headers of CUDA 12.1 lack.
constexpr auto kStateDomain = static_cast<CUpti_CallbackDomain>(6);
constexpr CUpti_CallbackId kFatalError = 1;
// Every CUPTI of CUDA 12 knows the ids up to this one.
constexpr CUpti_CallbackId kLastRequiredId = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz;

uint64_t key_of(const void* handle) { return reinterpret_cast<uint64_t>(handle); }
uint64_t key_of(unsigned long long number) { return number; }

// A call that has returned.
struct Call {
  Session& session;
  const CUpti_CallbackData& data;
  bool is_per_thread = false;

  Moment began() const { return *data.correlationData; }
  uint64_t context() const { return key_of(data.context); }

  // Each context has a legacy stream, and each thread a default one.
  uint64_t stream(CUstream handle) const {
    if (handle == CU_STREAM_PER_THREAD || (handle == nullptr && is_per_thread)) return pthread_self();
    return handle == nullptr || handle == CU_STREAM_LEGACY ? context() : key_of(handle);
  }

  void acquire(Kind kind, auto key, uint64_t bytes = 0, uint64_t stream = 0) const {
    const bool outlives_context =
        kind == Kind::Ordered || kind == Kind::Virtual || kind == Kind::Graph || kind == Kind::Pool;
    if (key_of(key) != 0)
      session.acquire({kind, key_of(key), bytes, stream, outlives_context ? 0 : context()}, began());
  }

  void release(Kind kind, auto key) const {
    session.change([&](Books& books) {
      books.work += books.ledger.release(kind, key_of(key), began()) ? 1 : 0;
      if (kind == Kind::Event) books.pending.forget_event(key_of(key));
    });
  }
};

template <typename Parameters>
struct Function {
  CUpti_CallbackId id = 0;
  CUpti_CallbackId per_thread_id = 0;
};

enum class When : uint8_t { OnSuccess, Always, ForSteps };

struct Handler {
  std::function<void(const Call&)> handle;
  bool is_per_thread = false;
  When when = When::OnSuccess;
  // For a call that allocates, when the device is full.
  std::function<void(const Call&)> handle_refusal;
};

class Handlers {
 public:
  template <typename Parameters>
  void on(Function<Parameters> function, auto action, When when = When::OnSuccess) {
    const auto handle = [action](const Call& call) {
      action(call, *static_cast<const Parameters*>(call.data.functionParams));
    };
    by_id[function.id] = {handle, false, when};
    if (function.per_thread_id != 0) by_id[function.per_thread_id] = {handle, true, when};
  }

  // Call it after `on`.
  template <typename Parameters>
  void on_refusal(Function<Parameters> function, Kind kind, auto size_of) {
    for (const CUpti_CallbackId id : {function.id, function.per_thread_id}) {
      if (id == 0) continue;
      by_id.at(id).handle_refusal = [=](const Call& call) {
        call.session.note_refusal(kind, size_of(*static_cast<const Parameters*>(call.data.functionParams)));
      };
    }
  }

  std::map<CUpti_CallbackId, Handler> by_id;
};

void add_memory(Handlers& calls) {
  const auto device = [](Kind kind) {
    return [kind](const Call& call, auto& given) { call.acquire(kind, *given.dptr, given.bytesize); };
  };
  calls.on(CALL(cuMemAlloc_v2), device(Kind::Device));
  calls.on(CALL(cuMemAllocManaged), device(Kind::Managed));
  calls.on(CALL(cuMemAllocPitch_v2), [](const Call& call, auto& given) {
    call.acquire(Kind::Device, *given.dptr, *given.pPitch * given.Height);
  });
  calls.on(CALL(cuMemFree_v2), [](const Call& call, auto& given) { call.release(Kind::Device, given.dptr); });

  const auto pinned = [](const Call& call, auto& given) {
    call.acquire(Kind::Pinned, *given.pp, given.bytesize);
  };
  const auto unpin = [](const Call& call, auto& given) { call.release(Kind::Pinned, given.p); };
  calls.on(CALL(cuMemHostAlloc), pinned);
  calls.on(Function<cuMemHostAlloc_params>{CUPTI_DRIVER_TRACE_CBID_cuMemHostAlloc_v2}, pinned);
  calls.on(CALL(cuMemAllocHost_v2), pinned);
  calls.on(CALL(cuMemHostRegister_v2),
           [](const Call& call, auto& given) { call.acquire(Kind::Registered, given.p, given.bytesize); });
  calls.on(CALL(cuMemFreeHost), unpin);
  calls.on(CALL(cuMemHostUnregister), unpin);
}

void add_virtual_memory(Handlers& calls) {
  calls.on(CALL(cuMemCreate),
           [](const Call& call, auto& given) { call.acquire(Kind::Virtual, *given.handle, given.size); });
  calls.on(CALL(cuMemRelease),
           [](const Call& call, auto& given) { call.release(Kind::Virtual, given.handle); });
  calls.on(CALL(cuMemMap), [](const Call& call, auto& given) {
    call.session.change([&](Books& books) { books.ledger.map(given.ptr, given.size, given.handle); });
  });
  calls.on(CALL(cuMemUnmap), [](const Call& call, auto& given) {
    call.session.change([&](Books& books) { books.ledger.unmap(given.ptr, given.size, call.began()); });
  });
  calls.on(CALL(cuMemRetainAllocationHandle), [](const Call& call, auto& given) {
    call.session.change([&](Books& books) { books.ledger.retain_mapped(key_of(given.addr), *given.handle); });
  });
}

void add_ordered_memory(Handlers& calls) {
  const auto allocate = [](const Call& call, auto& given) {
    call.acquire(Kind::Ordered, *given.dptr, given.bytesize, call.stream(given.hStream));
  };
  calls.on(STREAM_CALL(cuMemAllocAsync), allocate);
  calls.on(STREAM_CALL(cuMemAllocFromPoolAsync), allocate);
  calls.on(STREAM_CALL(cuMemFreeAsync), [](const Call& call, auto& given) {
    call.session.change([&](Books& books) {
      const std::optional<Holding> freed = books.ledger.release(Kind::Ordered, given.dptr, call.began());
      ++books.work;
      if (freed && books.captures.empty())
        books.pending.add(*freed, call.stream(given.hStream), call.context());
    });
  });
}

void add_refusals(Handlers& calls) {
  const auto bytes = [](const auto& given) { return given.bytesize; };
  calls.on_refusal(CALL(cuMemAlloc_v2), Kind::Device, bytes);
  calls.on_refusal(CALL(cuMemAllocManaged), Kind::Managed, bytes);
  calls.on_refusal(CALL(cuMemAllocPitch_v2), Kind::Device,
                   [](const auto& given) { return given.WidthInBytes * given.Height; });
  calls.on_refusal(CALL(cuMemCreate), Kind::Virtual, [](const auto& given) { return given.size; });
  calls.on_refusal(STREAM_CALL(cuMemAllocAsync), Kind::Ordered, bytes);
  calls.on_refusal(STREAM_CALL(cuMemAllocFromPoolAsync), Kind::Ordered, bytes);
}

void add_waits(Handlers& calls) {
  const auto stream_is_done = [](const Call& call, auto& given) {
    call.session.change(
        [&](Books& books) { books.pending.settle_stream(call.stream(given.hStream), call.began()); });
  };
  calls.on(STREAM_CALL(cuStreamSynchronize), stream_is_done);
  calls.on(STREAM_CALL(cuStreamQuery), stream_is_done);
  const auto record = [](const Call& call, auto& given) {
    call.session.change(
        [&](Books& books) { books.pending.record_event(key_of(given.hEvent), call.stream(given.hStream)); });
  };
  calls.on(STREAM_CALL(cuEventRecord), record);
  calls.on(STREAM_CALL(cuEventRecordWithFlags), record);
  const auto event_is_awaited = [](const Call& call, auto& given) {
    call.session.change([&](Books& books) { books.pending.settle_event(key_of(given.hEvent)); });
  };
  calls.on(CALL(cuEventSynchronize), event_is_awaited);
  calls.on(CALL(cuEventQuery), event_is_awaited);
  calls.on(STREAM_CALL(cuStreamWaitEvent), event_is_awaited);
  const auto context_is_done = [](const Call& call, uint64_t context) {
    call.session.change([&](Books& books) { books.pending.settle_context(context, call.began()); });
  };
  calls.by_id[CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize] = {
      [=](const Call& call) { context_is_done(call, call.context()); }};
#if CUDA_VERSION >= 13000
  calls.on(CALL(cuCtxSynchronize_v2), [=](const Call& call, auto& given) {
    context_is_done(call, given.ctx == nullptr ? call.context() : key_of(given.ctx));
  });
#endif
}

template <typename Parameters, typename Handle>
void makes(Handlers& calls, Function<Parameters> function, Kind kind, Handle* Parameters::* result) {
  calls.on(function,
           [=](const Call& call, const Parameters& given) { call.acquire(kind, *(given.*result)); });
}

template <typename Parameters, typename Handle>
void ends(Handlers& calls, Function<Parameters> function, Kind kind, Handle Parameters::* handle) {
  calls.on(function, [=](const Call& call, const Parameters& given) { call.release(kind, given.*handle); });
}

void add_handles(Handlers& calls) {
  makes(calls, CALL(cuEventCreate), Kind::Event, &cuEventCreate_params::phEvent);
  ends(calls, CALL(cuEventDestroy_v2), Kind::Event, &cuEventDestroy_v2_params::hEvent);
  makes(calls, CALL(cuStreamCreate), Kind::Stream, &cuStreamCreate_params::phStream);
  makes(calls, CALL(cuStreamCreateWithPriority), Kind::Stream, &cuStreamCreateWithPriority_params::phStream);
  ends(calls, CALL(cuStreamDestroy_v2), Kind::Stream, &cuStreamDestroy_v2_params::hStream);
  makes(calls, CALL(cuMemPoolCreate), Kind::Pool, &cuMemPoolCreate_params::pool);
  ends(calls, CALL(cuMemPoolDestroy), Kind::Pool, &cuMemPoolDestroy_params::pool);
  makes(calls, CALL(cuArrayCreate_v2), Kind::Array, &cuArrayCreate_v2_params::pHandle);
  makes(calls, CALL(cuArray3DCreate_v2), Kind::Array, &cuArray3DCreate_v2_params::pHandle);
  ends(calls, CALL(cuArrayDestroy), Kind::Array, &cuArrayDestroy_params::hArray);
  makes(calls, CALL(cuTexObjectCreate), Kind::Texture, &cuTexObjectCreate_params::pTexObject);
  ends(calls, CALL(cuTexObjectDestroy), Kind::Texture, &cuTexObjectDestroy_params::texObject);
}

void add_graphs(Handlers& calls) {
  makes(calls, CALL(cuGraphCreate), Kind::Graph, &cuGraphCreate_params::phGraph);
  makes(calls, CALL(cuGraphClone), Kind::Graph, &cuGraphClone_params::phGraphClone);
  ends(calls, CALL(cuGraphDestroy), Kind::Graph, &cuGraphDestroy_params::hGraph);
  makes(calls, CALL(cuGraphInstantiateWithFlags), Kind::ExecutableGraph,
        &cuGraphInstantiateWithFlags_params::phGraphExec);
  makes(calls, STREAM_CALL(cuGraphInstantiateWithParams), Kind::ExecutableGraph,
        &cuGraphInstantiateWithParams_params::phGraphExec);
  ends(calls, CALL(cuGraphExecDestroy), Kind::ExecutableGraph, &cuGraphExecDestroy_params::hGraphExec);
  const auto begin = [](const Call& call, auto& given) {
    call.session.change([&](Books& books) { books.captures.insert(call.stream(given.hStream)); });
  };
  calls.on(STREAM_CALL(cuStreamBeginCapture_v2), begin);
#if CUDA_VERSION >= 12030
  calls.on(STREAM_CALL(cuStreamBeginCaptureToGraph), begin);
#endif
  // A capture that went wrong ends too.
  const auto end = [](const Call& call, auto& given) {
    call.session.change([&](Books& books) { books.captures.erase(call.stream(given.hStream)); });
    const bool has_graph = *static_cast<CUresult*>(call.data.functionReturnValue) == CUDA_SUCCESS;
    if (has_graph && given.phGraph != nullptr) call.acquire(Kind::Graph, *given.phGraph);
  };
  calls.on(STREAM_CALL(cuStreamEndCapture), end, When::Always);
}

void add_launches(Handlers& calls) {
  const auto launch = [](const Call& call, auto&) {
    call.session.note_launch(call.data.symbolName == nullptr ? call.data.functionName : call.data.symbolName);
  };
  calls.on(STREAM_CALL(cuLaunchKernel), launch, When::ForSteps);
  calls.on(STREAM_CALL(cuLaunchKernelEx), launch, When::ForSteps);
  calls.on(STREAM_CALL(cuLaunchCooperativeKernel), launch, When::ForSteps);
  // A graph's kernels raise no callbacks, so the graph stands in for them.
  calls.on(
      STREAM_CALL(cuGraphLaunch), [](const Call& call, auto&) { call.session.note_launch("cuGraphLaunch"); },
      When::ForSteps);
}

// Never destroyed, as calls go on during exit.
const std::map<CUpti_CallbackId, Handler>& handlers() {
  static const Handlers* const all = [] {
    auto* calls = new Handlers;
    for (const auto add : {add_memory, add_virtual_memory, add_ordered_memory, add_refusals, add_waits,
                           add_handles, add_graphs, add_launches})
      add(*calls);
    return calls;
  }();
  return all->by_id;
}

void on_driver_call(Session& session, CUpti_CallbackId id, const CUpti_CallbackData& data) {
  const auto found = handlers().find(id);
  if (found == handlers().end()) return;
  const auto& [handle, is_per_thread, when, handle_refusal] = found->second;
  if (data.callbackSite == CUPTI_API_ENTER) {
    *data.correlationData = session.now();
    return;
  }
  const CUresult result = *static_cast<CUresult*>(data.functionReturnValue);
  if (when == When::Always || result == CUDA_SUCCESS) handle({session, data, is_per_thread});
  if (result == CUDA_ERROR_OUT_OF_MEMORY && handle_refusal) handle_refusal({session, data, is_per_thread});
}

}  // namespace

void CUPTIAPI on_callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  Session::guarded([&](Session& session) {
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
      on_driver_call(session, id, *static_cast<const CUpti_CallbackData*>(data));
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
      const uint64_t context = key_of(static_cast<const CUpti_ResourceData*>(data)->context);
      session.change([&](Books& books) {
        books.ledger.close_context(context);
        books.pending.settle_context(context, books.ledger.now());
      });
    } else if (domain == kStateDomain && id == kFatalError) {
      session.report("CUPTI met a fatal error during the run, and stopped");
    }
  });
}

void enable_callbacks(const Cupti& cupti, bool counts_launches) {
  for (const auto& [id, handler] : handlers()) {
    if (handler.when == When::ForSteps && !counts_launches) continue;
    const CUptiResult result = cupti.enable_callback(1, cupti.subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    if (id <= kLastRequiredId) require(result, "report the driver's calls");
  }
  require(cupti.enable_callback(1, cupti.subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING),
          "report the end of contexts");
  cupti.enable_callback(1, cupti.subscriber, kStateDomain, kFatalError);
}

bool has_callbacks(const Cupti& cupti) {
  uint32_t is_enabled = 0;
  return cupti.get_callback_state(&is_enabled, cupti.subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                  CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2) == CUPTI_SUCCESS &&
         is_enabled != 0;
}

}  // namespace torchleak::cuda
