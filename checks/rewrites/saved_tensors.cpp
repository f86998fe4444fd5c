#include "checks/rewrites/saved_tensors.h"

#include <fmt/core.h>

#include <algorithm>

#include "checks/rewrites/blocks.h"

namespace torchleak {

std::vector<Edit> save_for_backward(const std::optional<SavableAttribute>& attribute) {
  if (!attribute) return {};
  const Site& store = attribute->store;
  const Source& source = store.code->unit->source;
  const Range context = store.operands()[0].range;
  const Range value = store.operands()[1].range;
  const ir::Statement* statement = store.code->function->statement_at(context);
  if (statement->range != Range{context.begin, value.end}) return {};
  std::string between(source.slice({context.end, value.begin}));
  std::erase(between, ' ');
  if (between != fmt::format(".{}=", store.instruction->name.text())) return {};

  std::string_view tensors = source.slice(value);
  if (attribute->is_tuple && store.code->function->definition_of(store.operands()[1].value) != nullptr) {
    const auto elements =
        store.code->function->operands_of(*store.code->function->definition_of(store.operands()[1].value));
    if (elements.front().range.begin > value.begin && elements.back().range.end < value.end)
      tensors = tensors.substr(1, tensors.size() - 2);
  }
  const Range read{attribute->read.operands()[0].range.end, attribute->read.instruction->range.end};
  std::vector<Edit> edits{
      {{&source, {context.end, value.end}}, fmt::format(".save_for_backward({})", tensors)},
      {{&source, read}, attribute->is_tuple ? ".saved_tensors" : ".saved_tensors[0]"}};
  std::ranges::sort(edits, {}, [](const Edit& edit) { return edit.location.range; });
  return edits;
}

}  // namespace torchleak
