// Sorts a vector and drops its duplicates.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace torchleak {

template <typename Item, typename Key = std::identity>
void sort_unique(std::vector<Item>& items, Key key = {}) {
  std::ranges::sort(items, {}, key);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace torchleak
