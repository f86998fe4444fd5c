#include "app/native/demand/demand.h"

namespace torchleak {
namespace {

using ir::Op;
using native::last_part;
using native::owner_part;

// Of the free functions that share a name, only the nearest are parsed.
constexpr size_t kMaxNamesakes = 4;

// A shorter body costs less than parsing its file again, should it be wanted later.
bool is_worth_skipping(const Definition& definition) {
  constexpr uint32_t kBytes = 1000;
  return definition.kind == Definition::Kind::Kernel ||
         (definition.kind == Definition::Kind::Function && definition.range.size() > kBytes);
}

}  // namespace

std::vector<size_t> NativeDemand::take_changed_files() {
  std::vector<size_t> files(changed_.begin(), changed_.end());
  changed_.clear();
  return files;
}

std::vector<Range> NativeDemand::unwanted_in(size_t file) const {
  std::vector<Range> ranges;
  for (DefinitionId id = index_.first_in(file); id < index_.first_in(file + 1); ++id) {
    if (!is_wanted_[id] && is_worth_skipping(index_[id])) ranges.push_back(index_[id].range);
  }
  return ranges;
}

// With what it uses in the same file, which saves parsing that again.
void NativeDemand::want(DefinitionId id) {
  const size_t file = index_.file_of(id);
  for (DefinitionIds waiting{id}; !waiting.empty();) {
    const DefinitionId next = waiting.back();
    waiting.pop_back();
    if (is_wanted_[next]) continue;
    is_wanted_[next] = true;
    if (parsed_.insert(file).second || is_worth_skipping(index_[next])) changed_.insert(file);
    for (const std::string_view word : index_[next].words) {
      const DefinitionIds& named = index_.definitions_of(word);
      waiting.insert(waiting.end(), std::ranges::lower_bound(named, index_.first_in(file)),
                     std::ranges::lower_bound(named, index_.first_in(file + 1)));
    }
  }
}

void NativeDemand::want_all(const DefinitionIds& ids, const Test& test) {
  for (const DefinitionId id : ids) {
    if (!is_wanted_[id] && index_[id].kind != Definition::Kind::Macro && (!test || test(id))) want(id);
  }
}

void NativeDemand::want_mentions(std::string_view word, const Test& test) {
  want_all(index_.mentions_of({&word, 1}), test);
}

bool NativeDemand::sees(size_t file, std::string_view class_name) {
  const auto [entry, is_new] = reached_.try_emplace(file);
  if (is_new) entry->second = includes_.reached_from(file);
  return std::ranges::any_of(
      entry->second, [&](size_t reached) { return has_word(scans_[reached].scan->classes, class_name); });
}

void NativeDemand::want_callee(const ir::Instruction& call, size_t caller, const Test& test) {
  std::string_view name = last_part(call.name).text();
  if (name.starts_with('~')) name.remove_prefix(1);
  const std::string_view owner = call.op == Op::Class ? name : last_part(owner_part(call.name)).text();
  const auto dispatch = call.as<ir::Dispatch>();
  const bool is_method = call.op != Op::Call && call.op != Op::Closure;
  const bool goes_by_name = dispatch == ir::Dispatch::Unresolved || dispatch == ir::Dispatch::Virtual;
  const bool is_common = project_text().count_owners(Symbol(name)) > native::kMaxOwners;
  DefinitionIds found;
  for (const DefinitionId id : index_.definitions_of(name)) {
    const Definition& definition = index_[id];
    const bool is_usable = files_[index_.file_of(id)].role != Role::Test || files_[caller].role == Role::Test;
    const bool fits = definition.owner.empty()
                          ? !is_method
                          : definition.owner == owner || (is_method && goes_by_name && !is_common);
    if (is_usable && fits && definition.kind == Definition::Kind::Function) found.push_back(id);
  }
  // Whether a name is ambiguous depends on all that define it.
  if (test && std::ranges::none_of(found, test)) return;
  const std::string& from = scans_[caller].path->native();
  std::ranges::stable_sort(found, std::greater(), [&](DefinitionId id) {
    return std::ranges::mismatch(from, scans_[index_.file_of(id)].path->native()).in1 - from.begin();
  });
  std::set<size_t> files;
  for (const DefinitionId id : found) {
    files.insert(index_.file_of(id));
    if (files.size() > (is_method ? 2 * native::kMaxOwners : kMaxNamesakes)) break;
    want(id);
  }
}

void NativeDemand::want_teardown_of(std::string_view class_name) {
  want_all(index_.methods_of(class_name),
           [&](DefinitionId id) { return may_release_[id] || index_[id].name == class_name; });
}

void NativeDemand::want_callers_of(const ir::Function& method) {
  std::vector<Symbol> classes = method.bases;
  classes.push_back(owner_part(method.qualified_name));
  want_mentions(method.name.text(), [&](DefinitionId id) {
    return std::ranges::any_of(classes,
                               [&](Symbol name) { return sees(index_.file_of(id), last_part(name).text()); });
  });
}

// A finding in it would be shown.
bool NativeDemand::is_at_stake(const Code& code, const FileOf& file_of) const {
  return files_[file_of(code)].is_named ||
         (native::has_this(*code.function) &&
          named_classes_.contains(last_part(owner_part(code.function->qualified_name)).text()));
}

bool NativeDemand::is_open(const ir::Instruction& load) const {
  return load.op == Op::LoadField && open_fields_.contains(load.name);
}

bool NativeDemand::touches_an_open_field(const ir::Function& function) const {
  return std::ranges::any_of(function.instructions, std::bind_front(&NativeDemand::is_open, this));
}

}  // namespace torchleak
