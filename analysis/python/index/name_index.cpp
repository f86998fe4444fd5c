#include "analysis/python/index/name_index.h"

#include <algorithm>

#include "analysis/python/index/outline.h"

namespace torchleak {
namespace {

void note_single(SymbolMap<const Code*>& table, Symbol name, const Code* code) {
  if (name.empty()) return;
  const Code*& known = table.try_emplace(name, code).first;
  if (known != code) known = nullptr;
}

}  // namespace

NameIndex::NameIndex(const Program& program) : program_(program) {
  std::vector<std::pair<Symbol, Symbol>> getters;
  for (uint32_t file = 0; file < program.files().size(); ++file) {
    const Outline& outline = *program.files()[file].outline;
    const std::span<const Code> codes = program.codes_of(file);
    const bool is_test = program.files()[file].role == Role::Test;
    for (size_t index = 0; index < codes.size(); ++index) {
      const Outline::Function& function = outline.functions[index];
      if (function.is_method && !is_test) note_single(methods_, function.name, &codes[index]);
      if (!function.handed_out.empty()) getters.emplace_back(function.name, function.handed_out);
    }
    if (is_test) continue;
    for (const Symbol name : outline.mentions) note_single(mentions_, name, nullptr);
    for (const ir::FunctionId id : outline.self_mentions)
      note_single(mentions_, outline.functions[id.index()].name, &codes[id.index()]);
    for (const auto& [name, function, is_on_self, clears] : outline.resets)
      resets_[name].push_back({&codes[function.index()], is_on_self, clears});
  }
  // Many classes have the same getter, and two getters can hand out each other's name.
  std::unordered_map<Symbol, std::vector<Symbol>> followed;
  for (const auto& [getter, field] : getters) {
    const std::span<const Reset> through_getter = resets_of(getter);
    if (through_getter.empty() || std::ranges::count(followed[getter], field) > 0) continue;
    followed[getter].push_back(field);
    resets_[field].insert(resets_[field].end(), through_getter.begin(), through_getter.end());
  }
}

std::span<const NameIndex::Reset> NameIndex::resets_of(Symbol name) const {
  const auto found = resets_.find(name);
  return found != resets_.end() ? std::span(found->second) : std::span<const Reset>();
}

const Code* NameIndex::only_method(Symbol name) const {
  const auto found = methods_.find(name);
  return found != nullptr ? *found : nullptr;
}

bool NameIndex::is_mentioned(const Code& code) const {
  const Outline& outline = *program_.files()[code.file].outline;
  const auto found = mentions_.find(outline.functions[program_.index_in_file(code)].name);
  return found != nullptr && *found != &code;
}

Digest NameIndex::digest_of_resets(Symbol name) const {
  Digest sum = 0;
  for (const auto& [code, is_on_self, clears] : resets_of(name)) {
    const Parts& parts = program_.files()[code->file].outline->parts;
    const auto [part, offset] = parts.place_of(program_.index_in_file(*code));
    sum += digest_of(program_.digest_of_file(code->file), parts.list[part].digest, part, offset, is_on_self,
                     clears);
  }
  return sum;
}

Digest NameIndex::digest_of_methods(Symbol name) const {
  const auto found = methods_.find(name);
  if (found == nullptr) return 0;
  return *found == nullptr ? 1 : program_.codes_of((*found)->file).front().package->place;
}

}  // namespace torchleak
