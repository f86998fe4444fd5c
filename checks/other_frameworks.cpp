#include "checks/other_frameworks.h"

#include <algorithm>

namespace torchleak {
namespace {

bool imports_any(const ir::File& file, const std::vector<std::string>& packages) {
  const auto is_listed = [&](const ir::Instruction& instruction) {
    return instruction.op == ir::Op::Import && instruction.index == 0 &&
           starts_with_any(Symbol(std::string(instruction.name.text()) + "."), packages);
  };
  return std::ranges::any_of(file.wildcard_imports, is_listed) ||
         std::ranges::any_of(file.functions, [&](const ir::Function& function) {
           return std::ranges::any_of(function.instructions, is_listed);
         });
}

}  // namespace

void drop_other_frameworks(std::vector<Finding>& findings, std::span<const Unit* const> units,
                           const LibraryNames& names) {
  for (const Unit* unit : units) {
    const auto is_here = [&](const Finding& finding) { return finding.location.source == &unit->source; };
    if (std::ranges::any_of(findings, is_here) && imports_any(unit->ir, names.other_frameworks) &&
        !imports_any(unit->ir, names.torch_packages))
      std::erase_if(findings, is_here);
  }
}

}  // namespace torchleak
