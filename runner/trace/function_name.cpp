#include "runner/trace/function_name.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string_view>

namespace torchleak::runner {
namespace {

constexpr std::string_view kOperator = "operator";

// How much of `rest` belongs to the operator that `name` ends with, such as the `<<` of `operator<<`.
size_t operator_length(std::string_view name, std::string_view rest) {
  if (!name.ends_with(kOperator)) return 0;
  for (const std::string_view sign : {"()", "[]", " new[]", " delete[]", " "}) {
    if (rest.starts_with(sign)) return sign.size();
  }
  return std::min(rest.find_first_not_of("<>=-*"), rest.size());
}

// Those that follow a method's parameters.
size_t qualifiers_length(std::string_view rest) {
  const std::string_view tail = rest.substr(0, rest.find("::"));
  const auto all = {" const", " &", " &&", " const &", " const &&", " volatile", " const volatile"};
  return std::ranges::find(all, tail) == all.end() ? 0 : tail.size();
}

std::string without_types(std::string_view signature) {
  std::string name;
  int depth = 0;
  for (size_t index = 0; index < signature.size(); ++index) {
    const std::string_view rest = signature.substr(index);
    const char letter = rest.front();
    if (const size_t length = operator_length(signature.substr(0, index), rest); length > 0) {
      if (depth == 0) name += rest.substr(0, length);
      index += length - 1;
    } else if (letter == '<' || letter == '(' || letter == '[') {
      ++depth;
    } else if (letter == '>' || letter == ')' || letter == ']') {
      depth = std::max(depth - 1, 0);
    } else if (depth > 0) {
      continue;
    } else if (letter != ' ') {
      // An anonymous namespace leaves its separator behind.
      if (letter != ':' || (!name.empty() && !name.ends_with("::"))) name += letter;
    } else if (const size_t qualifiers = qualifiers_length(rest); qualifiers > 0) {
      index += qualifiers - 1;
    } else if (!rest.starts_with(" <")) {
      // That was the type of the result.
      name.clear();
    }
  }
  return name;
}

}  // namespace

std::string function_name(const std::string& symbol) {
  // A suffix is a version, or marks a copy that the compiler made, as in `.cold`.
  std::string bare = symbol.substr(0, symbol.find_first_of("@."));
  if (!bare.starts_with("_Z")) return bare;
  const std::unique_ptr<char, void (*)(void*)> signature(
      abi::__cxa_demangle(bare.c_str(), nullptr, nullptr, nullptr), std::free);
  return signature == nullptr ? symbol : without_types(signature.get());
}

}  // namespace torchleak::runner
