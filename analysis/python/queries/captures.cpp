#include "analysis/python/queries/captures.h"

#include "analysis/python/queries/accesses.h"
#include "analysis/python/queries/queries.h"

namespace torchleak {
namespace {

using ir::Op;

// In `code`, the name means the variable of `owner`.
bool sees(const Code& code, const Code& owner, Symbol name) {
  const ir::Function& function = *code.function;
  if (std::ranges::count(function.variables, name) > 0) return false;
  if (&code == &owner) return std::ranges::count(function.cells, name, &ir::Cell::name) == 1;
  const auto hides = [&](const ir::Cell& cell) { return cell.name == name && !cell.outer; };
  return function.kind != ir::FunctionKind::ClassBody && std::ranges::none_of(function.cells, hides) &&
         std::ranges::count(function.parameters, name, &ir::Parameter::name) == 0 &&
         sees(*code.parent, owner, name);
}

bool is_in_body(const ir::Function& function, Range store, Range place) {
  return std::ranges::all_of(function.statements, [&](const ir::Statement& statement) {
    return !statement.range.contains(store) || statement.header == statement.range ||
           statement.range.contains(place);
  });
}

}  // namespace

// The enclosing function surely binds the name before it defines `nested`, and nothing binds it afterwards.
bool CaptureQueries::is_settled_before(const Code& nested, Symbol name) const {
  const Code& outer = *nested.parent;
  const Range definition = nested.function->range;
  bool is_bound = std::ranges::count(outer.function->parameters, name, &ir::Parameter::name) > 0;
  for (const Code& code : program_.codes_of(outer.file)) {
    if (!is_inside(code, outer)) continue;
    for (const ir::Instruction& store : code.function->instructions) {
      if (store.op != Op::StoreCell || store.name != name) continue;
      if (&code != &outer || store.operand_count == 0 || store.range.end > definition.begin) return false;
      is_bound |= is_in_body(*outer.function, store.range, definition);
    }
  }
  // A parameter cannot be declared so.
  return is_bound && sees(outer, outer, name) &&
         nested.unit->source.slice(definition).find("nonlocal") == std::string_view::npos;
}

std::optional<PassableCaptures> CaptureQueries::passable(const RecursiveClosure& recursive,
                                                         const ObjectTest& matters) const {
  const Code& nested = *heap_[recursive.closure].code;
  const Code& outer = *nested.parent;
  const Symbol own_name = recursive.binding.name;
  const auto binds = [&](const ir::Instruction& it) { return it.op == Op::StoreCell && it.name == own_name; };
  // A decorator or another definition of the name would get the new arguments too.
  const std::vector<Use> definition = uses_of(*outer.function, nested.definition->result);
  if (nested.function->kind != ir::FunctionKind::Function || definition.size() != 1 ||
      !binds(*definition.front().instruction) ||
      std::ranges::count_if(outer.function->instructions, binds) != 1)
    return std::nullopt;

  PassableCaptures captures{.function = &nested};
  for (const ir::Cell& cell : nested.function->cells) {
    const ObjectId captured = heap_.target(recursive.closure, EdgeKind::Capture, {cell.name});
    if (!cell.outer || cell.name == own_name || !captured || !matters(captured)) continue;
    if (!is_settled_before(nested, cell.name)) return std::nullopt;
    captures.names.push_back(cell.name);
  }
  for (const Read& read : reads_of(program_, {&outer, own_name})) {
    const auto is_in_sight = [&](Symbol name) { return sees(*read.code, outer, name); };
    if (!read.uses || read.uses->size() != 1 || !read.uses->front().calls_it() ||
        !std::ranges::all_of(captures.names, is_in_sight))
      return std::nullopt;
    captures.calls.push_back({read.code, read.uses->front().instruction});
  }
  return captures.names.empty() ? std::nullopt : std::optional(std::move(captures));
}

std::optional<DetachableCapture> CaptureQueries::detachable(const Hook& hook,
                                                            const HookedGraph& graph) const {
  const Object& closure = heap_[hook.callable];
  if (closure.kind != ObjectKind::Function || closure.code->parent != hook.moment.site.code ||
      graph.path.edges.size() != 2)
    return std::nullopt;
  const Edge& capture = heap_[graph.path.edges.front()];
  const Symbol name = capture.slot.name;
  if (heap_[capture.to].kind != ObjectKind::Cell || !is_settled_before(*closure.code, name))
    return std::nullopt;
  for (const EdgeId id : heap_.out_of(capture.to)) {
    const Object& value = heap_[heap_[id].to];
    const bool is_sure = value.kind == ObjectKind::Tensor &&
                         !value.traits.has_any({Trait::MaybeTuple, Trait::Tested, Trait::Borrowed});
    if (!is_sure && heap_[id].to != hook.target) return std::nullopt;
  }
  // A second derivative would go through the hook's arithmetic, and a library's callers may take one.
  const bool is_first_order = queries_.entry.is_program && !queries_.backward.may_create_graph();
  const auto needs_no_graph = [&](const Use& use) {
    const ir::Instruction& user = *use.instruction;
    if (user.op == Op::Arithmetic) return is_first_order;
    return user.op == Op::Compare && user.as<ir::Comparison>() >= ir::Comparison::Less;
  };
  for (const Read& read : reads_of(program_, {closure.code->parent, name})) {
    if (is_inside(*read.code, *closure.code) &&
        (!read.uses || !std::ranges::all_of(*read.uses, needs_no_graph)))
      return std::nullopt;
  }
  return DetachableCapture{.function = closure.code, .name = name};
}

}  // namespace torchleak
