// Writes records into the client's buffers. Thread safe, and calls the client with no lock held.
#pragma once

#include "tests/cuda/double/observer.h"

namespace cuda_double {

void write_record(const Record& record);

// Disables every kind and forgets the client. Records that were not flushed are lost.
void stop_activity();

}  // namespace cuda_double
