#include "frontends/python/frontend.h"

#include "frontends/python/lowering.h"
#include "frontends/python/mentions.h"
#include "frontends/python/recovery.h"

namespace torchleak::python {

ir::File lower(const Source& source, LastParse* last) {
  ir::File file;
  const SyntaxTree tree = parse_with_recovery(source, file.diagnostics, last);
  FileContext context{.source = source, .names = Names(tree.root(), source), .file = file};
  Lowering::lower_module(context, tree.root());
  file.mentions = mentions_in(source, tree.root(), file, context.accesses);
  file.functions.shrink_to_fit();
  return file;
}

}  // namespace torchleak::python
