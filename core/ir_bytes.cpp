#include "core/ir_bytes.h"

#include "core/bytes.h"

namespace torchleak::ir {

void fields(auto& stream, Like<Register> auto& it) { stream(it.kind, it.index); }
void fields(auto& stream, Like<Annotation> auto& it) { stream(it.instruction, it.type); }
void fields(auto& stream, Like<Cell> auto& it) { stream(it.name, it.outer); }
void fields(auto& stream, Like<Statement> auto& it) { stream(it.range, it.header); }
void fields(auto& stream, Like<Mention> auto& it) { stream(it.name, it.range); }
void fields(auto& stream, Like<LostCall> auto& it) { stream(it.offset, it.callee, it.argument_names); }

void fields(auto& stream, Like<Operand> auto& it) {
  stream(it.value, it.range, it.keyword, it.spread, it.is_primary, it.passing);
}

void fields(auto& stream, Like<Instruction> auto& it) {
  stream(it.op, it.detail, it.index, it.result, it.name, it.range, it.first_operand, it.operand_count);
}

void fields(auto& stream, Like<Block> auto& it) {
  stream(it.first_instruction, it.end_instruction, it.region, it.next, it.alternative, it.handler);
}

void fields(auto& stream, Like<Region> auto& it) {
  stream(it.kind, it.parent, it.partner, it.first_block, it.end_block, it.exit, it.range);
}

void fields(auto& stream, Like<Parameter> auto& it) {
  stream(it.name, it.range, it.kind, it.has_default, it.is_reference, it.type, it.binding);
}

void fields(auto& stream, Like<Function> auto& it) {
  stream(it.kind, it.name, it.qualified_name, it.parent, it.range, it.name_range, it.is_generator,
         it.is_async, it.is_noexcept, it.bases, it.signature, it.lost_names, it.parameters, it.return_type,
         it.annotations, it.variables, it.cells, it.temporaries, it.instructions, it.operands, it.blocks,
         it.regions, it.statements);
}

void fields(auto& stream, Like<File> auto& it) {
  stream(it.functions, it.wildcard_imports, it.diagnostics, it.lost_calls, it.mentions, it.singletons);
}

std::string encode(const File& file) { return to_bytes(file); }
File decode(std::string_view bytes) { return from_bytes<File>(bytes); }

}  // namespace torchleak::ir
