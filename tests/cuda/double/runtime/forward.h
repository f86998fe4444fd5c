// Turns a runtime call into a driver call, as the real runtime does: it starts CUDA and keeps the last error.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

namespace cuda_double {

CUresult start_driver();
// Makes the primary context current on this thread.
CUresult start_context();

// The two APIs give the errors that the double can raise the same numbers.
cudaError_t finish(CUresult result);

template <class Function, class... Arguments>
cudaError_t forward(Function function, Arguments... arguments) {
  const CUresult started = start_context();
  return finish(started == CUDA_SUCCESS ? function(arguments...) : started);
}

template <class Value, class Source>
cudaError_t answer(Value* destination, Source value) {
  if (destination) *destination = value;
  return cudaSuccess;
}

}  // namespace cuda_double
