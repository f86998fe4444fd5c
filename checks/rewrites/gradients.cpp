#include "checks/rewrites/gradients.h"

#include <fmt/core.h>

#include "checks/edits.h"
#include "checks/rewrites/blocks.h"

namespace torchleak {

namespace {

// On the CPU, a detached scalar may still own its unreduced buffer.
std::string_view detach_for(const Queries& it, ObjectId tensor) {
  return it.views.is_reduced_loss(tensor) ? ".detach().clone()" : ".detach()";
}

// The top level or the function itself imports the package that the dotted name starts with.
bool can_name(const Code& code, Symbol dotted) {
  const Symbol package(dotted.text().substr(0, dotted.text().find('.')));
  const auto imports = [&](const ir::Function& function) {
    return std::ranges::any_of(function.instructions, [&](const ir::Instruction& store) {
      const bool binds =
          (store.op == ir::Op::StoreGlobal || store.op == ir::Op::Assign) && store.name == package;
      const ir::Instruction* value = binds && store.operand_count == 1
                                         ? function.definition_of(function.operands_of(store)[0].value)
                                         : nullptr;
      return value != nullptr && value->op == ir::Op::Import && value->name == package;
    });
  };
  return imports(code.unit->ir.functions.front()) || imports(*code.function);
}

}  // namespace

std::vector<Edit> detach_stored(const Queries& it, const Store& store, ObjectId tensor) {
  if (it.values.may_be_tensor(store.value) && !store.is_bulk) {
    if (!it.detaching.stores_a_tensor(store)) return {};
    const Site& site = store.moment.site;
    const auto operands = site.operands();
    const auto is_named = [](const ir::Operand& operand) { return !operand.keyword.empty(); };
    const bool is_call = site.instruction != nullptr &&
                         (site.instruction->op == ir::Op::CallMethod || site.instruction->op == ir::Op::Call);
    // Of several arguments, only a container's last positional one is known to be the value.
    if (is_call && operands.size() > 2 &&
        (store.kind == StoreKind::InPlace || std::ranges::any_of(operands, is_named))) {
      const bool has_one_value = std::ranges::count_if(operands, std::not_fn(is_named)) == 2 &&
                                 (store.grows || store.kind == StoreKind::InPlace);
      return has_one_value ? call_on_operand(site, 1, ".detach()") : std::vector<Edit>();
    }
    return call_on_stored(store, store.grows ? detach_for(it, tensor) : ".detach()");
  }
  std::vector<Edit> edits;
  for (const DisplayedTensor& element : it.detaching.displayed_with(tensor, store)) {
    const std::vector<Edit> own =
        call_on_operand(element.display, element.operand, detach_for(it, element.tensor));
    if (own.empty()) return {};
    edits.insert(edits.end(), own.begin(), own.end());
  }
  std::ranges::sort(edits, {}, [](const Edit& edit) { return edit.location.range; });
  return edits;
}

std::vector<Edit> without_gradients(const Queries& it, ScopeId loop) {
  const std::optional<SourceLoop> found = it.detaching.needing_no_gradients(loop);
  if (!found || !can_name(*found->code, it.library_names.no_grad)) return {};
  const ir::Function& function = *found->code->function;
  const ir::Statement* statement = function.statement_at(found->header);
  // The mode would stay off while a generator or a coroutine is suspended.
  if (statement == nullptr || function.is_generator || function.is_async ||
      function.kind == ir::FunctionKind::Lambda)
    return {};
  // A comprehension is wrapped with the simple statement that it is part of.
  const bool is_the_loop =
      statement->range.begin == found->header.begin || statement->header == statement->range;
  if (!is_the_loop || rest_of_block(*found->code, *statement).empty()) return {};
  return nest(*found->code, statement->range, fmt::format("with {}():", it.library_names.no_grad.text()));
}

}  // namespace torchleak
