// What the driver's double tells CUPTI's double.
#pragma once

#include <cupti.h>

#include <variant>

namespace cuda_double {

// Later versions of these records only append fields.
using Record = std::variant<CUpti_ActivityMemory3, CUpti_ActivityMemoryPool2, CUpti_ActivityKernel9>;

// Both are called on the thread that called the driver, with no lock held.
struct Observer {
  void (*callback)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
  void (*record)(const Record& record);
};

void attach(const Observer* observer);

}  // namespace cuda_double
