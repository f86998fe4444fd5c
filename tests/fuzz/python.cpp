// Decoding and lowering never fail but with a FileError, and give ranges inside the text.
#include "app/project/encoding.h"
#include "core/ir_bytes.h"
#include "frontends/python/frontend.h"
#include "frontends/python/layout.h"
#include "tests/fuzz/fuzz.h"

void try_input(const std::string& bytes) {
  using namespace torchleak;
  try {
    const Source source("a.py", decode_python(bytes).first);
    const auto is_inside = [&](Range range) {
      return range.begin <= range.end && range.end <= source.text().size();
    };
    const ir::File file = python::lower(source);
    for (const ir::Function& function : file.functions) {
      for (const ir::Instruction& instruction : function.instructions) require(is_inside(instruction.range));
    }
    for (const Range statement : python::layout_of(source.text()).statements) require(is_inside(statement));
    const std::string stored = ir::encode(file);
    require(ir::encode(ir::decode(stored)) == stored);
  } catch (const FileError&) {
    return;
  }
}
