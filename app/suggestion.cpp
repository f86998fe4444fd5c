#include "app/suggestion.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace torchleak {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string_view> nearest_name(std::string_view wrong,
                                             std::span<const std::string_view> names) {
  const auto distance = [&](std::string_view name) { return edit_distance(wrong, name); };
  const std::string_view nearest = std::ranges::min(names, {}, distance);
  if (distance(nearest) > std::max(wrong.size(), nearest.size()) / 2) return std::nullopt;
  return nearest;
}

}  // namespace torchleak
