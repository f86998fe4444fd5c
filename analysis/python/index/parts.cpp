#include "analysis/python/index/parts.h"

#include <algorithm>

namespace torchleak {
namespace {

Digest digest_of_code(const ir::Function& function) {
  Digest digest = digest_of(function.kind, function.qualified_name.text(), function.statements.size());
  for (const ir::Instruction& it : function.instructions) {
    const bool defines = it.op == ir::Op::Closure || it.op == ir::Op::Class;
    digest = digest_of(digest, it.op, it.detail, defines ? 0 : it.index, it.result.kind, it.result.index,
                       it.name.text(), it.range.empty(), it.operand_count);
    for (const ir::Operand& operand : function.operands_of(it)) {
      digest =
          digest_of(digest, operand.value.kind, operand.value.index, operand.keyword.text(), operand.spread);
    }
  }
  for (const ir::Block& it : function.blocks)
    digest = digest_of(digest, it.end_instruction, it.region.index(), it.next.index(), it.alternative.index(),
                       it.handler.index());
  for (const ir::Region& it : function.regions)
    digest = digest_of(digest, it.kind, it.parent.index(), it.partner.index());
  for (const auto& [store, type] : function.annotations) {
    for (const Symbol name : type) digest = digest_of(digest, store, name.text());
  }
  for (const ir::Cell& it : function.cells) digest = digest_of(digest, it.name.text(), it.outer.index());
  for (const Symbol name : function.variables) digest = digest_of(digest, name.text());
  return digest;
}

// Takes in the lines indented under it: comments, and the rest of a body that a syntax error has cost.
Range stretch_of(const Source& source, Range definition) {
  const size_t level = source.indentation(definition.begin).size();
  for (uint32_t number = source.position(definition.end).line + 1; number <= source.line_count(); ++number) {
    const Range line = source.line(number);
    const size_t indentation = source.indentation(line.begin).size();
    if (indentation == line.size()) continue;
    if (indentation <= level) break;
    definition.end = line.end;
  }
  return definition;
}

Digest digest_of_surroundings(const Source& source, const std::vector<Part>& parts) {
  Digest digest = digest_of(source.line_end());
  for (const NotebookCell& cell : source.cells()) digest = digest_of(digest, cell.range.end);
  uint32_t done = 0;
  for (const Part& part : parts) {
    digest = digest_of(digest, source.slice({done, part.stretch.begin}));
    done = part.stretch.end;
  }
  return digest_of(digest, std::string_view(source.text()).substr(done));
}

}  // namespace

uint32_t Parts::last_begun_at(uint32_t offset) const {
  const auto next =
      std::ranges::upper_bound(list, offset, {}, [](const Part& it) { return it.stretch.begin; });
  return static_cast<uint32_t>(next - list.begin() - 1);
}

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
    const uint32_t done = parts.list.empty() ? 0 : parts.list.back().stretch.end;
    const bool has_stretch = function.kind == ir::FunctionKind::Function && function.range.begin >= done;
    const Range text = has_stretch ? stretch_of(source, function.range) : function.range;
    // An error elsewhere can change how the same text is read, and so its size.
    const Digest own = is_skeleton[index] ? 0 : digest_of(source.slice(text), function.instructions.size());
    parts.list.push_back({ir::FunctionId(index), own, has_stretch ? text : Range{done, done}});
    parts.skeleton =
        digest_of(parts.skeleton,
                  is_skeleton[index] ? digest_of_code(function) : digest_of(function.qualified_name.text()));
  }
  parts.surroundings = digest_of_surroundings(source, parts.list);
  return parts;
}

}  // namespace torchleak
