// Making objects, and reading and writing the references between them.
#include "analysis/python/semantics/interpreter.h"

namespace torchleak {

ScopeId Interpreter::open_scope(Scope scope, bool is_conditional) {
  if (!scope.parent) scope.parent = scope_;
  if (scope.location.source == nullptr) scope.location = site_.location();
  scope.begin = ++time_;
  return timeline_.open(scope, is_conditional);
}

ObjectId Interpreter::make(ObjectKind kind, Traits traits, ObjectId origin) {
  if (!gradients_) traits.add(Trait::MadeWithoutGradients);
  return heap_.add({.kind = kind, .traits = traits, .born = now(), .last_use = time_, .origin = origin});
}

ObjectId Interpreter::plain() {
  if (!plain_) plain_ = heap_.add({.kind = ObjectKind::Plain, .born = {.scope = Timeline::kRoot}});
  return plain_;
}

// The same computation on the same values gives the same object, so that it is the same key.
ObjectId Interpreter::plain_from(Inputs inputs) {
  uint64_t fingerprint = 0;
  uint8_t turn = 0;
  for (const Value& input : inputs) {
    for (const ObjectId id : input) {
      fingerprint = (fingerprint * 1'000'003) + id.index();
      turn = std::max(turn, heap_[id].turn);
    }
  }
  ObjectId& result = derived_plains_[{site_.instruction, fingerprint}];
  if (!result) {
    result = make(ObjectKind::Plain);
    heap_[result].turn = turn;
  }
  return result;
}

ObjectId Interpreter::constant(ir::Literal literal, Symbol text) {
  if (literal == ir::Literal::Other) return plain();
  ObjectId& known = constants_[static_cast<size_t>(literal)][text];
  if (!known) {
    known = heap_.add(
        {.kind = ObjectKind::Constant, .literal = literal, .born = {.scope = Timeline::kRoot}, .name = text});
  }
  return known;
}

ObjectId Interpreter::boolean(std::optional<bool> truth) {
  if (!truth) return plain();
  return constant(*truth ? ir::Literal::True : ir::Literal::False);
}

ObjectId Interpreter::position(size_t index) {
  static const std::vector<Symbol> digits = [] {
    std::vector<Symbol> all;
    for (size_t number = 0; number <= limits::kElements; ++number) all.emplace_back(std::to_string(number));
    return all;
  }();
  return constant(ir::Literal::Integer,
                  index < digits.size() ? digits[index] : Symbol(std::to_string(index)));
}

EdgeId Interpreter::link(ObjectId from, EdgeKind kind, ObjectId to, Slot slot, bool grows) {
  if (kind != EdgeKind::Variable && !heap_[to].is_plain()) note_lasting_change(heap_[from].born.scope);
  return heap_.add(Edge{.from = from, .to = to, .kind = kind, .grows = grows, .slot = slot, .added = now()});
}

void Interpreter::link_all(ObjectId from, EdgeKind kind, const Value& to, Slot slot, bool grows) {
  // Alternatives of one store share its time, which is how they are told from separate stores.
  const uint32_t time = time_;
  for (const ObjectId target : to) {
    time_ = time;
    link(from, kind, target, slot, grows);
  }
}

// A part of `owner` that the run never saw being made: as old as its owner, and the same each time.
ObjectId Interpreter::assume(ObjectId owner, EdgeKind kind, Slot slot, ObjectKind made) {
  for (const EdgeId id : heap_.near(owner, kind, slot)) {
    const Edge& edge = heap_[id];
    if (edge.is_assumed && edge.from == owner && edge.kind == kind && edge.slot == slot) return edge.to;
  }
  Object part{.kind = made, .traits = {Trait::Assumed}, .born = heap_[owner].born, .origin = owner};
  part.traits.add(heap_[owner].traits.only({Trait::Borrowed, Trait::Loaded, Trait::WeightCopy}));
  part.name = slot.name;
  const ObjectId id = heap_.add(part);
  heap_.add(
      Edge{.from = owner, .to = id, .kind = kind, .is_assumed = true, .slot = slot, .added = part.born});
  return id;
}

// Conditional stores to one slot pile up; the older ones add cost and no insight.
template <typename Visit>
void Interpreter::for_each_present(ObjectId from, EdgeKind kind, Slot slot, Visit visit) {
  size_t seen = 0;
  for (const EdgeId id : heap_.near(from, kind, slot)) {
    const Edge& edge = heap_[id];
    if (edge.from != from || edge.slot != slot || edge.kind != kind) continue;
    if (is_present(id)) visit(id);
    if (++seen == 2 * Value::kCapacity) break;
  }
}

Value Interpreter::read(ObjectId from, EdgeKind kind, Slot slot) {
  Value value;
  for_each_present(from, kind, slot, [&](EdgeId id) { value.add(heap_[id].to); });
  return prefer_detached(value);
}

void Interpreter::write(ObjectId from, EdgeKind kind, Slot slot, const Value& value, bool grows) {
  for_each_present(from, kind, slot, [&](EdgeId id) { drop(id); });
  link_all(from, kind, value, slot, grows);
}

// After `if cond: x = x.detach()`, believe that the author's condition holds when it matters.
Value Interpreter::prefer_detached(const Value& value) const {
  if (value.size() < 2) return value;
  return value.where([&](ObjectId candidate) {
    return std::ranges::none_of(value, [&](ObjectId other) {
      const ObjectId cut = other != candidate ? heap_.origin_with(other, Trait::Cut) : ObjectId();
      return cut && heap_.comes_from(heap_[cut].origin, candidate);
    });
  });
}

void Interpreter::record(EventKind kind, ObjectId subject, ObjectId other) {
  run_.events.push_back({.kind = kind, .subject = subject, .other = other, .moment = now()});
}

void Interpreter::note_lasting_change(ScopeId holder_born_in) {
  if (holder_born_in == scope_) return;
  for (auto loop = loops_.rbegin(); loop != loops_.rend(); ++loop) {
    if (timeline_.is_inside(holder_born_in, loop->scope)) break;
    loop->needs_second_pass = true;
  }
}

ObjectId Interpreter::registry(Symbol name, const Api& api) {
  ObjectId& known = registries_[name];
  if (!known) {
    known = heap_.add(
        {.kind = ObjectKind::Registry, .born = {.scope = Timeline::kRoot}, .name = name, .api = &api});
  }
  return known;
}

}  // namespace torchleak
