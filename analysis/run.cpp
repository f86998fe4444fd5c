#include "analysis/run.h"

namespace torchleak {
namespace {

template <typename Item, typename Key>
void sort_unique(std::vector<Item>& items, Key key) {
  std::ranges::sort(items, {}, key);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace

void Dependencies::add(const Dependencies& other) {
  units.insert(units.end(), other.units.begin(), other.units.end());
  imports.insert(imports.end(), other.imports.begin(), other.imports.end());
  names.insert(names.end(), other.names.begin(), other.names.end());
}

void Dependencies::remove_duplicates() {
  sort_unique(units, std::identity());
  sort_unique(imports, &Symbol::hash);
  sort_unique(names, &Symbol::hash);
}

}  // namespace torchleak
