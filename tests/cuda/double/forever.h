// Holds state that must outlive every exit handler, since programs call CUDA from theirs.
#pragma once

namespace cuda_double {

template <class State>
State& forever() {
  static auto* const state = new State();
  return *state;
}

}  // namespace cuda_double
