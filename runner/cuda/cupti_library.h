// Finds libcupti at run time. A second copy in one process would collide with the first, so none is linked.
#pragma once

#include <cupti.h>

#include <stdexcept>
#include <string>

namespace torchleak::cuda {

// Its message is for the user.
struct CuptiError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Cupti {
  std::string path;
  uint32_t version = 0;
  CUpti_SubscriberHandle subscriber = nullptr;
  decltype(&cuptiUnsubscribe) unsubscribe = nullptr;
  decltype(&cuptiEnableCallback) enable_callback = nullptr;
  decltype(&cuptiGetCallbackState) get_callback_state = nullptr;
  decltype(&cuptiActivityRegisterCallbacks) register_buffers = nullptr;
  decltype(&cuptiActivityEnable) enable_activity = nullptr;
  decltype(&cuptiActivityDisable) disable_activity = nullptr;
  decltype(&cuptiActivityFlushAll) flush = nullptr;
  decltype(&cuptiActivityGetNextRecord) next_record = nullptr;
  decltype(&cuptiActivityGetNumDroppedRecords) count_dropped = nullptr;
};

bool is_cupti_loaded();
// Uses the copy that is loaded, or else loads one. Throws CuptiError.
Cupti subscribe(CUpti_CallbackFunc callback);
// Throws CuptiError. `action` completes "CUPTI could not".
void require(CUptiResult result, std::string_view action);

}  // namespace torchleak::cuda
