// Takes the text of a chain apart.
#pragma once

#include <algorithm>
#include <string_view>

namespace torchleak::runner {

inline constexpr std::string_view kGraphLink = " → graph";
inline constexpr std::string_view kContextLink = " → ctx";

inline bool has_link(std::string_view chain, std::string_view link) {
  return chain.find(link) != std::string_view::npos;
}

// Where the link ends that starts at `position`.
inline size_t end_of_link(std::string_view chain, size_t position) {
  constexpr std::string_view kArrow = " → ";
  const size_t from = position + (chain.substr(position).starts_with(kArrow) ? kArrow.size() : 1);
  return std::min({chain.find_first_of(".[", from), chain.find(kArrow, from), chain.size()});
}

// `model` for `model[*].weight`.
inline std::string_view root_of(std::string_view chain) { return chain.substr(0, end_of_link(chain, 0)); }

// `ctx.callback` for `loss → graph → ctx.callback → result`. The chain must have that link.
inline std::string_view context_attribute(std::string_view chain) {
  const size_t name = chain.rfind(kContextLink) + kContextLink.size();
  const size_t start = name - std::string_view("ctx").size();
  return chain.substr(start, end_of_link(chain, name) - start);
}

// `history` for `history[*]`. Any other chain stays as it is.
inline std::string_view container_of(std::string_view chain) {
  constexpr std::string_view kAnyEntry = "[*]";
  return chain.substr(0, chain.size() - (chain.ends_with(kAnyEntry) ? kAnyEntry.size() : 0));
}

}  // namespace torchleak::runner
