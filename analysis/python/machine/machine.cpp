#include "analysis/python/machine/machine.h"

namespace torchleak {

void Machine::learn_kind(ObjectId object, Receiver receiver) {
  Object& learned = heap_[object];
  if (learned.kind != ObjectKind::Unknown) return;
  if (receiver == Receiver::Tensor) learned.kind = ObjectKind::Tensor;
  if (receiver == Receiver::Module && !learned.has(Trait::Computed)) learned.kind = ObjectKind::Module;
  if (receiver == Receiver::Optimizer) learned.kind = ObjectKind::Optimizer;
  if (learned.is_tracked()) heap_.track(object);
}

Symbol Machine::text_of(const Value& value) const {
  const ObjectId only = value.only();
  return only && heap_[only].literal == ir::Literal::Text ? heap_[only].name : Symbol();
}

void Machine::refine(size_t operand, const Value& if_true, const Value& if_false) const {
  const auto operands = site.operands();
  if (frame == nullptr || operand >= operands.size() || !operands[operand].value.is_variable()) return;
  frame->refinement = {site.instruction->result, operands[operand].value, if_true, if_false};
}

ScopeId Machine::open_scope(Scope opened, bool is_conditional) {
  if (!opened.parent) opened.parent = scope;
  if (opened.location.source == nullptr) opened.location = site.location();
  opened.begin = ++time;
  return timeline_.open(opened, is_conditional);
}

void Machine::note_model() {
  if (run_.entry.code->unit->role == Role::Test) return;
  budget.raise_to(running_module() != nullptr ? limits::kTrainingAllowance : limits::kModelAllowance);
}

void Machine::record_cut(Limit limit) {
  if (std::ranges::count(run_.cuts, limit, &Cut::limit) > 0) return;
  // The user is shown the innermost place that lies in the entry's own file.
  const Source* home = &run_.entry.code->unit->source;
  Location place = site.location();
  for (ScopeId outer = scope; outer && place.source != home; outer = timeline_[outer].parent)
    place = timeline_[outer].location;
  run_.cuts.push_back({limit, place.source == home ? place : Site{run_.entry.code}.location()});
}

ObjectId Machine::make(ObjectKind kind, Traits traits, ObjectId origin) {
  if (!gradients) traits.add(Trait::MadeWithoutGradients);
  return heap_.add({.kind = kind, .traits = traits, .born = now(), .last_use = time, .origin = origin});
}

ObjectId Machine::plain() {
  if (!plain_) plain_ = heap_.add({.kind = ObjectKind::Plain, .born = {.scope = Timeline::kRoot}});
  return plain_;
}

// The same computation on the same values gives the same object, so that it is the same key.
ObjectId Machine::plain_from(Inputs inputs) {
  // A template that is written twice gives the same text in both places.
  const bool is_template = site.instruction != nullptr && site.instruction->op == ir::Op::Build;
  uint64_t fingerprint = is_template ? digest_of(site.code->unit->source.slice(site.instruction->range)) : 0;
  uint8_t turn = 0;
  for (const Value& input : inputs) {
    for (const ObjectId id : input) {
      fingerprint = (fingerprint * 1'000'003) + id.index();
      turn = std::max(turn, heap_[id].turn);
    }
  }
  ObjectId& result = derived_plains_[{is_template ? nullptr : site.instruction, fingerprint}];
  if (!result) {
    result = make(ObjectKind::Plain);
    heap_[result].turn = turn;
  }
  return result;
}

ObjectId Machine::text_from(Inputs parts) {
  const ObjectId text = plain_from(parts);
  for (const Value& part : parts) {
    for (const ObjectId id : part)
      heap_[text].traits.add(heap_[id].traits.only({Trait::Counter, Trait::Unique}));
  }
  return text;
}

ObjectId Machine::constant(ir::Literal literal, Symbol text) {
  if (literal == ir::Literal::Other) return plain();
  ObjectId& known = text.empty()
                        ? nameless_constants_[static_cast<size_t>(literal)]
                        : (literal == ir::Literal::Integer ? integers_ : texts_).try_emplace(text, {}).first;
  if (!known) {
    known = heap_.add(
        {.kind = ObjectKind::Constant, .literal = literal, .born = {.scope = Timeline::kRoot}, .name = text});
  }
  return known;
}

ObjectId Machine::boolean(std::optional<bool> truth) {
  if (!truth) return plain();
  return constant(*truth ? ir::Literal::True : ir::Literal::False);
}

ObjectId Machine::position(size_t index) {
  static const std::vector<Symbol> digits = [] {
    std::vector<Symbol> all;
    for (size_t number = 0; number <= limits::kElements; ++number) all.emplace_back(std::to_string(number));
    return all;
  }();
  return constant(ir::Literal::Integer,
                  index < digits.size() ? digits[index] : Symbol(std::to_string(index)));
}

EdgeId Machine::link(ObjectId from, EdgeKind kind, ObjectId to, Slot slot, bool grows) {
  if (kind != EdgeKind::Variable && !heap_[to].is_plain())
    note_lasting_change(
        heap_[from].born.scope, to,
        grows || heap_[from].kind == ObjectKind::Namespace || heap_[from].kind == ObjectKind::Class);
  return heap_.add(Edge{.from = from, .to = to, .kind = kind, .grows = grows, .slot = slot, .added = now()});
}

void Machine::link_all(ObjectId from, EdgeKind kind, const Value& to, Slot slot, bool grows) {
  // Alternatives of one store share its time, which is how they are told from separate stores.
  const uint32_t start = time;
  for (const ObjectId target : to) {
    time = start;
    link(from, kind, target, slot, grows);
  }
}

// A part of `owner` that the run never saw being made: as old as its owner, and the same each time.
ObjectId Machine::assume(ObjectId owner, EdgeKind kind, Slot slot, ObjectKind made) {
  for (const EdgeId id : heap_.near(owner, kind, slot)) {
    const Edge& edge = heap_[id];
    if (edge.is_assumed && edge.from == owner && edge.kind == kind && edge.slot == slot) return edge.to;
  }
  Object part{.kind = made, .traits = {Trait::Assumed}, .born = heap_[owner].born, .origin = owner};
  part.traits.add(heap_[owner].traits.only(
      {Trait::Borrowed, Trait::Loaded, Trait::WeightCopy, Trait::Foreign, Trait::FromModel}));
  part.name = slot.name;
  const ObjectId id = heap_.add(part);
  heap_.add(
      Edge{.from = owner, .to = id, .kind = kind, .is_assumed = true, .slot = slot, .added = part.born});
  return id;
}

// Conditional stores to one slot pile up; the older ones add cost and no insight.
template <typename Visit>
void Machine::for_each_present(ObjectId from, EdgeKind kind, Slot slot, Visit visit) {
  size_t seen = 0;
  for (const EdgeId id : heap_.near(from, kind, slot)) {
    const Edge& edge = heap_[id];
    if (edge.from != from || edge.slot != slot || edge.kind != kind) continue;
    if (is_present(id)) visit(id);
    if (++seen == 2 * Value::kCapacity) break;
  }
}

Value Machine::read(ObjectId from, EdgeKind kind, Slot slot) {
  Value value;
  for_each_present(from, kind, slot, [&](EdgeId id) { value.add(heap_[id].to); });
  if (value.size() > 1) value = prefer_detached(value);
  return value;
}

void Machine::write(ObjectId from, EdgeKind kind, Slot slot, const Value& value, bool grows) {
  for_each_present(from, kind, slot, [&](EdgeId id) { drop(id); });
  link_all(from, kind, value, slot, grows);
}

// After `if cond: x = x.detach()`, believe that the author's condition holds when it matters.
Value Machine::prefer_detached(const Value& value) const {
  if (value.size() < 2) return value;
  return value.where([&](ObjectId candidate) {
    return std::ranges::none_of(value, [&](ObjectId other) {
      const ObjectId cut = other != candidate ? heap_.origin_with(other, Trait::Cut) : ObjectId();
      return cut && heap_.comes_from(heap_[cut].origin, candidate);
    });
  });
}

void Machine::record(EventKind kind, ObjectId subject, ObjectId other) {
  run_.events.push_back({.kind = kind, .subject = subject, .other = other, .moment = now()});
}

void Machine::note_lasting_change(ScopeId holder_born_in, const Value& kept, bool grows) {
  if (holder_born_in == scope) return;
  for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
    if (timeline_.is_inside(holder_born_in, loop->scope)) break;
    std::vector<ObjectId>& objects = grows ? loop->added : loop->stored;
    if (!loop->is_second_pass) objects.insert(objects.end(), kept.begin(), kept.end());
  }
}

bool Machine::leaves_something_behind(const LoopState& loop) const {
  if (timeline_.enclosing(loop.scope, ScopeKind::Setup)) return false;
  if (tracks_all) return !loop.added.empty() || !loop.stored.empty();
  const auto may_have_graph = [&](ObjectId id) {
    const Object& object = heap_[id];
    return object.has(Trait::Attached) ||
           (object.may_be_tensor() ? bool(heap_.target(id, EdgeKind::Derives))
                                   : object.is_container() && object.is_tracked());
  };
  const auto piles_up = [&](ObjectId id) {
    const Object& object = heap_[id];
    return object.is_callable() || (may_start_graphs && may_have_graph(id)) ||
           (object.is_tracked() && timeline_.is_inside(object.born.scope, loop.scope));
  };
  // What replaces a value keeps the old one only through its graph.
  return std::ranges::any_of(loop.added, piles_up) ||
         (may_start_graphs && std::ranges::any_of(loop.stored, may_have_graph));
}

ObjectId Machine::registry(Symbol name, const Api& api) {
  ObjectId& known = registries_[name];
  if (!known) {
    known = heap_.add(
        {.kind = ObjectKind::Registry, .born = {.scope = Timeline::kRoot}, .name = name, .api = &api});
  }
  return known;
}

}  // namespace torchleak
