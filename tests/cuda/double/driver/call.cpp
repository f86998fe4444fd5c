#include "tests/cuda/double/driver/call.h"

#include <atomic>
#include <utility>
#include <vector>

#include "tests/cuda/double/forever.h"

namespace cuda_double {
namespace {

std::atomic<const Observer*> observer;
std::atomic<std::uint32_t> last_correlation_id;

// A pointer, because calls arrive after the destructors of thread-local objects.
thread_local std::vector<Record>* held_records;

}  // namespace

void attach(const Observer* new_observer) { observer = new_observer; }

std::mutex& driver_lock() { return forever<std::mutex>(); }

void raise_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (const Observer* current = observer) current->callback(domain, id, data);
}

void report(Record record) {
  if (!held_records) held_records = new std::vector<Record>();
  held_records->push_back(record);
}

Call::Call(CUpti_CallbackId id, const char* name, const void* parameters) : id_(id) {
  data_.functionName = name;
  data_.functionParams = parameters;
}

Call& Call::needs(Needs needs) {
  needs_ = needs;
  return *this;
}

Call& Call::launches(const char* kernel) {
  data_.symbolName = kernel;
  return *this;
}

void Call::enter() {
  data_.callbackSite = CUPTI_API_ENTER;
  data_.context = current_context();
  data_.contextUid = data_.context ? context_id : 0;
  data_.correlationId = ++last_correlation_id;
  data_.correlationData = &correlation_data_;
  raise_callback(CUPTI_CB_DOMAIN_DRIVER_API, id_, &data_);
}

CUresult Call::leave(CUresult result) {
  if (auto* records = std::exchange(held_records, nullptr)) {
    for (Record& record : *records) {
      std::visit([&](auto& fields) { fields.correlationId = data_.correlationId; }, record);
      if (const Observer* current = observer) current->record(record);
    }
    delete records;
  }
  data_.callbackSite = CUPTI_API_EXIT;
  data_.functionReturnValue = &result;
  raise_callback(CUPTI_CB_DOMAIN_DRIVER_API, id_, &data_);
  return result;
}

}  // namespace cuda_double
