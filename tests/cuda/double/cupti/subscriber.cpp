// CUPTI's one subscriber and its callbacks, and CUPTI's attachment to the driver.

#include <array>
#include <atomic>
#include <bitset>
#include <mutex>
#include <optional>
#include <utility>

#include "tests/cuda/double/cupti/activity.h"
#include "tests/cuda/double/faults.h"

using namespace cuda_double;

namespace {

constexpr std::size_t id_limit = 2048;
using Ids = std::bitset<id_limit>;

struct Subscriber {
  CUpti_CallbackFunc function = nullptr;
  void* argument = nullptr;
  std::array<Ids, CUPTI_CB_DOMAIN_SIZE> enabled;
};

std::mutex mutex;
Subscriber subscriber;

CUpti_SubscriberHandle subscriber_handle() { return reinterpret_cast<CUpti_SubscriberHandle>(&subscriber); }

template <class Action>
CUptiResult with_ids(CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                     Action action) {
  const std::lock_guard lock(mutex);
  if (handle != subscriber_handle() || !subscriber.function) return CUPTI_ERROR_INVALID_PARAMETER;
  if (domain == CUPTI_CB_DOMAIN_INVALID || domain >= CUPTI_CB_DOMAIN_SIZE || id >= id_limit) {
    return CUPTI_ERROR_INVALID_PARAMETER;
  }
  action(subscriber.enabled[domain]);
  return CUPTI_SUCCESS;
}

void call_subscriber(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  std::unique_lock lock(mutex);
  if (!subscriber.enabled[domain][id] || has_fault("no-callbacks")) return;
  const CUpti_CallbackFunc function = subscriber.function;
  void* argument = subscriber.argument;
  lock.unlock();
  function(argument, domain, id, data);
}

thread_local bool fails_after_this_call = false;

void on_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  call_subscriber(domain, id, data);
  if (!fails_after_this_call) return;
  fails_after_this_call = false;
  CUpti_StateData state{};
  state.notification = {CUPTI_ERROR_UNKNOWN, "a fault of the test double"};
  call_subscriber(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &state);
  cuptiFinalize();
}

void let_allocations_overtake(const CUpti_ActivityMemory3& record) {
  thread_local std::optional<CUpti_ActivityMemory3> release;
  const bool is_release = record.memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
  if (!is_release) write_record(record);
  if (const auto late = std::exchange(release, is_release ? std::optional(record) : std::nullopt))
    write_record(*late);
  cuptiActivityFlushAll(0);
}

void on_record(const Record& record) {
  static std::atomic<int> allocations;
  const auto* memory = std::get_if<CUpti_ActivityMemory3>(&record);
  if (memory && has_fault("overtaking")) return let_allocations_overtake(*memory);
  write_record(record);
  if (!memory || memory->memoryOperationType != CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION) return;
  if (has_fault("fatal") && ++allocations == 10) fails_after_this_call = true;
}

[[gnu::constructor]] void attach_to_driver() {
  static constexpr Observer observer{on_callback, on_record};
  attach(&observer);
}

}  // namespace

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc function, void* argument) {
  if (!handle || !function) return CUPTI_ERROR_INVALID_PARAMETER;
  const std::lock_guard lock(mutex);
  if (subscriber.function || has_fault("subscribed")) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  subscriber = {function, argument};
  *handle = subscriber_handle();
  return CUPTI_SUCCESS;
}

#if CUDA_VERSION >= 13000
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc function, void* argument,
                              CUpti_SubscriberParams*) {
  return cuptiSubscribe(handle, function, argument);
}
#endif

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
  const std::lock_guard lock(mutex);
  if (handle != subscriber_handle() || !subscriber.function) return CUPTI_ERROR_INVALID_PARAMETER;
  subscriber = {};
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  return with_ids(handle, domain, id, [&](Ids& ids) { ids[id] = enable != 0; });
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain) {
  return with_ids(handle, domain, 0, [&](Ids& ids) { ids = enable ? ~Ids() : Ids(); });
}

CUptiResult cuptiGetCallbackState(uint32_t* enabled, CUpti_SubscriberHandle handle,
                                  CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (!enabled) return CUPTI_ERROR_INVALID_PARAMETER;
  return with_ids(handle, domain, id, [&](Ids& ids) { *enabled = ids[id]; });
}

CUptiResult cuptiFinalize() {
  cuptiUnsubscribe(subscriber_handle());
  stop_activity();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  if (!text) return CUPTI_ERROR_INVALID_PARAMETER;
  switch (result) {
    case CUPTI_SUCCESS: *text = "CUPTI_SUCCESS"; break;
    case CUPTI_ERROR_INVALID_PARAMETER: *text = "CUPTI_ERROR_INVALID_PARAMETER"; break;
    case CUPTI_ERROR_INVALID_OPERATION: *text = "CUPTI_ERROR_INVALID_OPERATION"; break;
    case CUPTI_ERROR_INVALID_KIND: *text = "CUPTI_ERROR_INVALID_KIND"; break;
    case CUPTI_ERROR_MAX_LIMIT_REACHED: *text = "CUPTI_ERROR_MAX_LIMIT_REACHED"; break;
    case CUPTI_ERROR_NOT_INITIALIZED: *text = "CUPTI_ERROR_NOT_INITIALIZED"; break;
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
      *text = "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED";
      break;
    default: *text = "CUPTI_ERROR_UNKNOWN";
  }
  return CUPTI_SUCCESS;
}
