#include "analysis/parts.h"

#include <algorithm>

namespace torchleak {
namespace {

Digest digest_of_code(const Source& source, const ir::Function& function) {
  Digest digest = digest_of(function.kind, function.qualified_name.text(), function.statements.size());
  for (const ir::Instruction& it : function.instructions) {
    const bool defines = it.op == ir::Op::Closure || it.op == ir::Op::Class;
    digest = digest_of(digest, it.op, it.detail, defines ? 0 : it.index, it.result.kind, it.result.index,
                       it.name.text(), it.range.empty(), it.operand_count);
    for (const ir::Operand& operand : function.operands_of(it)) {
      digest =
          digest_of(digest, operand.value.kind, operand.value.index, operand.keyword.text(), operand.spread);
      // Bases are also compared by their spelling.
      if (it.op == ir::Op::Class) digest = digest_of(digest, source.slice(operand.range));
    }
  }
  for (const ir::Block& it : function.blocks)
    digest = digest_of(digest, it.end_instruction, it.region.index(), it.next.index(), it.alternative.index(),
                       it.handler.index());
  for (const ir::Region& it : function.regions)
    digest = digest_of(digest, it.kind, it.parent.index(), it.partner.index());
  for (const ir::Cell& it : function.cells) digest = digest_of(digest, it.name.text(), it.outer.index());
  for (const Symbol name : function.variables) digest = digest_of(digest, name.text());
  return digest;
}

}  // namespace

PlaceInPart Parts::place_of(uint32_t function) const {
  const auto part = std::ranges::upper_bound(list, ir::FunctionId(function), {}, &Part::first) - 1;
  return {static_cast<uint32_t>(part - list.begin()), function - part->first.index()};
}

Parts parts_of(const Source& source, const ir::File& file) {
  Parts parts;
  for (const ir::Instruction& wildcard : file.wildcard_imports)
    parts.skeleton = digest_of(parts.skeleton, wildcard.name.text(), wildcard.index);
  std::vector<bool> is_skeleton(file.functions.size());
  for (size_t index = 0; index < file.functions.size(); ++index) {
    const ir::Function& function = file.functions[index];
    if (function.parent && !is_skeleton[function.parent.index()]) continue;
    is_skeleton[index] = !function.parent || function.kind == ir::FunctionKind::ClassBody;
    // An error elsewhere can change how the same text is read, and so its size.
    const Digest own = digest_of(source.slice(function.range), function.instructions.size());
    parts.list.push_back({ir::FunctionId(index), is_skeleton[index] ? 0 : own});
    parts.skeleton =
        digest_of(parts.skeleton, is_skeleton[index] ? digest_of_code(source, function)
                                                     : digest_of(function.qualified_name.text()));
  }
  return parts;
}

}  // namespace torchleak
