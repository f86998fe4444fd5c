#include "analysis/python/machine/frame.h"

namespace torchleak {

Arguments Arguments::of(std::initializer_list<Value> values) {
  Arguments arguments;
  for (const Value& value : values) arguments.list.push_back({.value = value});
  return arguments;
}

Value Arguments::at(size_t position, Symbol keyword) const {
  size_t seen = 0;
  for (const Argument& argument : list) {
    if (argument.keyword.empty() ? seen++ == position : argument.keyword == keyword) return argument.value;
  }
  return {};
}

size_t Arguments::positional_count() const {
  return static_cast<size_t>(
      std::ranges::count_if(list, [](const Argument& argument) { return argument.keyword.empty(); }));
}

Arguments Arguments::after(size_t position) const {
  Arguments rest{.is_open = is_open,
                 .sure_positions = sure_positions - std::min(sure_positions, position + 1)};
  size_t seen = 0;
  for (const Argument& argument : list) {
    if (!argument.keyword.empty() || seen++ > position) rest.list.push_back(argument);
  }
  return rest;
}

Arguments Arguments::behind(const Value& first) const {
  Arguments all{.is_open = is_open, .sure_positions = sure_positions + 1};
  all.list.reserve(list.size() + 1);
  all.list.push_back({.value = first});
  all.list.insert(all.list.end(), list.begin(), list.end());
  return all;
}

}  // namespace torchleak
