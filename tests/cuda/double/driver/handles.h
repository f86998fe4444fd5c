// Owns the objects behind one kind of handle, so that a stale handle is an error rather than a crash.
#pragma once

#include <map>
#include <memory>

#include "tests/cuda/double/forever.h"

namespace cuda_double {

template <class Object>
using Handles = std::map<Object*, std::unique_ptr<Object>>;

template <class Object>
Handles<Object>& all() {
  return forever<Handles<Object>>();
}

template <class Object>
Object* create(Object value = {}) {
  auto object = std::make_unique<Object>(std::move(value));
  Object* handle = object.get();
  all<Object>()[handle] = std::move(object);
  return handle;
}

template <class Object>
bool exists(Object* handle) {
  return all<Object>().contains(handle);
}

template <class Object>
bool destroy(Object* handle) {
  return all<Object>().erase(handle) != 0;
}

}  // namespace cuda_double
