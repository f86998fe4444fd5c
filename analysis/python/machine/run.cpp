#include "analysis/python/machine/run.h"

namespace torchleak {
namespace {

template <typename Item, typename Key>
void sort_unique(std::vector<Item>& items, Key key) {
  std::ranges::sort(items, {}, key);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace

void Dependencies::add(const Dependencies& other) {
  files.insert(files.end(), other.files.begin(), other.files.end());
  codes.insert(codes.end(), other.codes.begin(), other.codes.end());
  submodules.insert(submodules.end(), other.submodules.begin(), other.submodules.end());
}

void Dependencies::remove_duplicates() {
  sort_unique(files, std::identity());
  sort_unique(codes, std::identity());
  sort_unique(submodules, &Symbol::hash);
}

}  // namespace torchleak
