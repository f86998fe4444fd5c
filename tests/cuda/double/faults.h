// The faults that a test asks for in CUDA_DOUBLE_FAULT, a list separated by commas.
//
//   subscribed            another tool subscribed to CUPTI first
//   drops                 every 5th record is dropped, and counted
//   no-device             cuInit finds no device and injects nothing
//   fatal                 after the 10th allocation, CUPTI reports a fatal error and detaches
//   no-callbacks          records arrive, callbacks never do
//   late-records          a flush that is not forced hands over nothing
//   records-for-mappings  mapping virtual memory leaves records too
//   overtaking            a release's record follows that of the next allocation, and both are handed over
//                         before that call returns, as when other threads free and flush
//   bare-releases         release records have no size
//   two-devices           no fault: there is a second device, which shares all with the first
//   damaged               one record has an invalid kind
#pragma once

#include <cstdlib>
#include <string_view>

namespace cuda_double {

inline bool has_fault(std::string_view name) {
  const char* list =
      std::getenv("CUDA_DOUBLE_FAULT");  // NOLINT(concurrency-mt-unsafe): set before the start.
  for (std::string_view rest = list ? list : "";;) {
    const auto comma = rest.find(',');
    if (rest.substr(0, comma) == name) return true;
    if (comma == std::string_view::npos) return false;
    rest.remove_prefix(comma + 1);
  }
}

}  // namespace cuda_double
