#include "checks/phrasing.h"

#include <fmt/core.h>

#include <cctype>

#include "analysis/python/words.h"

namespace torchleak {
namespace {

using ir::Op;

constexpr size_t kMaxQuotedBytes = 60;
constexpr size_t kMaxCallSteps = 3;

bool is_hidden(Symbol name) { return name.empty() || name.text().starts_with('<'); }

// Where a closure first reads a variable that it captured.
Location first_use(const Code& closure, Symbol name) {
  for (const ir::Instruction& instruction : closure.function->instructions) {
    if (instruction.op == Op::LoadCell && instruction.name == name)
      return Site{&closure, &instruction}.location();
  }
  return Site{.code = &closure}.location();
}

std::string member_of(const Site& site, Symbol name) {
  std::string owner = quoted(operand_location(site, 0));
  return owner.insert(owner.size() - 1, "." + std::string(name.text()));
}

}  // namespace

std::string quoted(const Location& location) {
  if (location.source == nullptr) return "it";
  std::string text;
  for (const char letter : location.source->slice(location.range)) {
    if (text.size() >= kMaxQuotedBytes && !is_utf8_continuation(letter)) return "`" + text + "...`";
    const bool is_blank = std::isspace(static_cast<unsigned char>(letter)) != 0;
    if (!is_blank || !text.ends_with(' ')) text += is_blank ? ' ' : letter;
  }
  return "`" + text + "`";
}

std::string quoted(Symbol name) { return fmt::format("`{}`", name.text()); }

Location operand_location(const Site& site, size_t index) {
  const auto operands = site.operands();
  return index < operands.size() ? Location{&site.code->unit->source, operands[index].range}
                                 : site.location();
}

std::string callee_of(const Site& site) {
  const bool is_method = site.instruction->op == Op::CallMethod;
  return is_method ? member_of(site, site.instruction->name) : quoted(operand_location(site, 0));
}

std::string Phrasing::target(const Site& site) {
  const Symbol name = site.instruction->name;
  return site.instruction->op == Op::StoreField ? member_of(site, name) : quoted(name);
}

std::string Phrasing::holder(EdgeId store) const {
  const Edge& edge = heap_[store];
  const Site& site = edge.added.site;
  const Op op = site.instruction != nullptr && !edge.is_assumed ? site.instruction->op : Op::Unknown;
  if (op == Op::StoreField) return member_of(site, edge.slot.name);
  if (!is_hidden(edge.slot.name)) return quoted(edge.slot.name);
  if (edge.kind == EdgeKind::Derives) return name(edge.from);
  if (heap_[edge.from].has(Trait::Generated)) return "collecting the generator's results";
  if (op == Op::Append) return "the comprehension";
  // In `heapq.heappush(heap, item)` the container is an argument.
  const bool is_argument = op == Op::CallMethod && site.operands().size() == 3 && edge.grows &&
                           name(edge.from) == quoted(operand_location(site, 1));
  if (op == Op::StoreItem || (op == Op::CallMethod && !is_argument) || op == Op::Update)
    return quoted(operand_location(site, 0));
  return name(edge.from);
}

std::string Phrasing::name(ObjectId object) const {
  const Object& named = heap_[object];
  if (named.kind == ObjectKind::Function) {
    return named.code->function->kind == ir::FunctionKind::Lambda ? "the lambda"
                                                                  : quoted(named.code->function->name);
  }
  if (named.kind == ObjectKind::Method) return "the bound method " + quoted(named.born.site.location());
  if (named.kind == ObjectKind::Wrapper && named.does(Effect::Partial)) return "the partial";
  if (named.kind == ObjectKind::Wrapper) {
    const ObjectId inner = heap_.target(object, EdgeKind::Capture, {words::kFunction});
    return inner ? name(inner) : "the wrapper";
  }
  if (named.kind == ObjectKind::Registry) return quoted(named.name);
  if (named.kind == ObjectKind::Class) return quoted(named.code->function->name);
  if (named.type && named.is_instance()) return "the " + name(named.type) + " instance";
  EdgeId oldest;
  for (const EdgeId id : heap_.into(object)) {
    if (heap_[id].kind <= EdgeKind::Variable && !is_hidden(heap_[id].slot.name)) oldest = id;
  }
  if (oldest) return holder(oldest);
  const ir::Instruction* made_by = named.born.site.instruction;
  if (made_by != nullptr && !is_hidden(made_by->name) && made_by->op <= Op::StoreCell &&
      !named.has(Trait::Assumed)) {
    return quoted(made_by->name);
  }
  if (named.has(Trait::Gradient)) return "the gradient";
  if (named.has(Trait::Parameter)) return "the parameter";
  switch (named.kind) {
    case ObjectKind::Tensor: return "the tensor";
    case ObjectKind::Module: return "the module";
    case ObjectKind::Context: return "the context";
    case ObjectKind::Node: return "the graph node";
    case ObjectKind::Exception: return "the exception";
    case ObjectKind::Tuple: return "the tuple";
    case ObjectKind::Dict: return "the dict";
    case ObjectKind::List: return "the list";
    default: return "the object";
  }
}

std::string Phrasing::end_of(const Path& path) const {
  for (auto id = path.edges.rbegin(); id != path.edges.rend(); ++id) {
    if (!is_hidden(heap_[*id].slot.name)) return holder(*id);
  }
  return name(path.end);
}

std::optional<TraceStep> Phrasing::step(EdgeId id) const {
  const Edge& edge = heap_[id];
  const Object& from = heap_[edge.from];
  const Location location = edge.added.site.location();
  if (edge.is_assumed || location.source == nullptr || from.kind == ObjectKind::Cell ||
      from.kind == ObjectKind::Tuple)
    return std::nullopt;
  if (edge.kind == EdgeKind::Capture && heap_[edge.to].kind == ObjectKind::Cell && from.code != nullptr) {
    return TraceStep{first_use(*from.code, edge.slot.name),
                     fmt::format("{} captures {}", name(edge.from), quoted(edge.slot.name))};
  }
  if (from.kind == ObjectKind::Wrapper && edge.slot.name == words::kFunction) return std::nullopt;
  if (edge.kind == EdgeKind::Hook)
    return TraceStep{location, fmt::format("{} keeps its hook", name(edge.from))};
  if (edge.kind == EdgeKind::Traceback)
    return TraceStep{location, "its traceback holds the frames that it passed through"};
  const std::string subject = edge.kind == EdgeKind::Capture ? name(edge.from) : holder(id);
  const std::string object = name(edge.to);
  return TraceStep{location, subject == object ? fmt::format("{} is stored here", subject)
                                               : fmt::format("{} holds {}", subject, object)};
}

std::vector<TraceStep> Phrasing::steps(const Path& path) const {
  std::vector<TraceStep> all;
  for (const EdgeId id : path.edges) {
    if (std::optional<TraceStep> next = step(id)) all.push_back(std::move(*next));
  }
  return all;
}

std::vector<TraceStep> Phrasing::steps_to_loop(ScopeId scope, ScopeId loop) const {
  std::vector<TraceStep> all;
  if (!loop) return all;
  for (const CallSite& call : scopes_.calls_between(scope, loop)) {
    if (all.size() == kMaxCallSteps) break;
    all.push_back({call.location, fmt::format("{} is called here", quoted(call.callee))});
  }
  if (loops_.is_visible(loop)) all.push_back({scopes_.location_of(loop), "this loop repeats it"});
  return all;
}

}  // namespace torchleak
