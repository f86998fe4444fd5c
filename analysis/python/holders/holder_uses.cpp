#include "analysis/python/holders/holder_uses.h"

#include <charconv>
#include <set>

#include "analysis/python/index/resolver.h"

namespace torchleak {
namespace {

using ir::Op;

constexpr size_t kMaxValues = 3000;
constexpr size_t kMaxSlots = 64;
constexpr size_t kMaxKeys = 6;

// How a value is related to the object.
struct Track {
  std::vector<Subscript> keys;
  // It is only computed from the object.
  bool is_derived = false;
  bool is_sure = true;
  bool is_shared = false;
  // What is assigned to it is the object too. That does not hold for a mere alias, which may be reused.
  bool leads_back = false;
  // It is derived by being one of the object's entries.
  bool is_entry = false;

  bool is_the_object() const { return keys.empty() && !is_derived; }
  Track derived() const { return {.is_derived = true, .is_sure = is_sure}; }
  Track passed(bool surely, bool shares = false) const {
    return {keys, is_derived, is_sure && surely, is_shared || shares, false, is_entry};
  }
  Track inside(Symbol key) const {
    Track outer = passed(true);
    outer.keys.insert(outer.keys.begin(), Subscript{key});
    return outer;
  }
  auto identity() const { return std::tuple(keys.size(), is_derived, is_sure, is_entry); }
};

std::vector<Use> takers_of(const ir::Function& function, ir::Register value) {
  if (!value.is_variable()) return uses_of(function, value);
  std::vector<Use> uses;
  for (const ir::Instruction& user : function.instructions) {
    const auto operands = function.operands_of(user);
    for (size_t position = 0; position < operands.size(); ++position) {
      if (operands[position].value == value) uses.push_back({&user, position});
    }
  }
  return uses;
}

class UseSearch {
 public:
  UseSearch(Index& index, const HolderPath& path)
      : index_(index), path_(path), is_container_(path.is_container) {}

  HolderUses run() {
    add_slot(path_.slot, {.keys = path_.keys, .is_shared = is_one_of_many(path_.slot), .leads_back = true});
    // The object itself comes first, so that a limit cuts only what is derived from it.
    for (size_t steps = 0; !pending_.empty() && steps < kMaxValues; ++steps) {
      const auto next =
          std::ranges::min_element(pending_, {}, [](const auto& it) { return it.second.is_derived; });
      const auto [held, track] = *next;
      pending_.erase(next);
      for (const auto& [instruction, position] : takers_of(*held.code->function, held.value))
        follow({held.code, instruction}, position, track);
    }
    found_.feeds_gradients |= !pending_.empty();
    for (const auto& [site, track] : bindings_) {
      const ir::Register value = site.operands().back().value;
      const bool is_alias = reached_.contains(key_of(*site.code, value, false));
      if (is_accumulated(site, value) && !(is_alias && (is_container_ || !is_computed(site, value)))) {
        note(UseKind::Accumulates, site, track);
      } else if (!is_alias) {
        note(UseKind::Sets, site, track);
      }
    }
    return std::move(found_);
  }

 private:
  using Key = std::tuple<const Code*, ir::Register::Kind, uint32_t, bool>;

  // Each object has its own field, and each call its own variable.
  bool is_one_of_many(const NamedSlot& slot) const {
    return slot.kind == NamedSlot::Kind::Field ||
           (slot.code->parent != nullptr && callers_of(index_, *slot.code).size() != 1);
  }

  static Key key_of(const Code& code, ir::Register value, bool is_derived) {
    return {&code, value.kind, value.index, is_derived};
  }

  static bool is_computed(const Site& site, ir::Register value) {
    const ir::Instruction* maker = site.code->function->definition_of(value);
    return maker != nullptr && is_call(*maker);
  }

  bool is_accumulated(const Site& site, ir::Register value) const {
    if (!reached_.contains(key_of(*site.code, value, true))) return false;
    const ir::Instruction* maker = site.code->function->definition_of(value);
    const bool joins = maker != nullptr &&
                       (maker->op == Op::Build || maker->op == Op::Update ||
                        (maker->op == Op::Arithmetic && maker->as<ir::Operator>() != ir::Operator::Product));
    return !is_container_ || joins;
  }

  void note(UseKind kind, const Site& site, const Track& track, uint32_t count = 0) {
    const auto same = std::ranges::find_if(
        found_.uses, [&](const HolderUse& it) { return it.site == site && it.kind == kind; });
    if (same == found_.uses.end()) {
      found_.uses.push_back({kind, site, track.is_sure, track.is_shared, count});
    } else {
      same->is_sure |= track.is_sure;
    }
  }

  void add_value(const Code& code, ir::Register value, const Track& track) {
    if (!value || track.keys.size() > kMaxKeys) return;
    if (!seen_.emplace(key_of(code, value, false), track.identity()).second) return;
    reached_.insert(key_of(code, value, track.is_derived));
    pending_.emplace_back(Held{&code, value}, track);
  }

  void add_result(const Site& site, const Track& track) {
    add_value(*site.code, site.instruction->result, track);
  }

  // False if nothing loads it.
  bool add_slot(const std::optional<NamedSlot>& slot, const Track& track) {
    if (!slot) return false;
    const auto is_same = [&](const auto& it) {
      return it.first == *slot && it.second.identity() == track.identity();
    };
    if (std::ranges::any_of(slots_, is_same)) return true;
    if (slots_.size() >= kMaxSlots) {
      found_.feeds_gradients = true;
      found_.is_complete &= track.is_derived;
      return false;
    }
    slots_.emplace_back(*slot, track);
    const bool is_local = slot->kind != NamedSlot::Kind::Field && slot->code->parent != nullptr;
    found_.is_complete &= is_local || track.is_derived || !is_in_many_files(index_, slot->name);
    const auto [loads, bindings] = accesses_of(index_, *slot);
    const auto as_sure = [&](bool is_sure) {
      Track own = track;
      own.is_sure &= is_sure;
      return own;
    };
    for (const Held& load : loads) add_value(*load.code, load.value, as_sure(load.is_sure));
    if (!track.leads_back) return !loads.empty();
    for (const auto& [site, is_sure] : bindings) add_binding(site, as_sure(is_sure), bindings.size());
    if (slot->kind == NamedSlot::Kind::Variable && is_container_) add_arguments(*slot, track);
    return !loads.empty();
  }

  void add_binding(const Site& site, Track track, size_t rivals) {
    const size_t targets = site.instruction->op == Op::StoreItem ? 2 : site.instruction->op == Op::StoreField;
    if (site.operands().size() <= targets) return;
    if ((track.keys.empty() || !is_container_) && site.instruction->op != Op::Return)
      bindings_.emplace_back(site, track);
    // A tensor is replaced, not filled, so where an earlier one came from says nothing.
    const ir::Instruction* maker = site.code->function->definition_of(site.operands().back().value);
    if (!track.leads_back ||
        (!is_container_ && (track.keys.empty() || (maker != nullptr && is_call(*maker)))))
      return;
    // Besides the one that sets it up.
    track.is_sure &= rivals <= 2;
    add_slot(slot_of(index_, *site.code, site.operands().back().value), track);
  }

  void add_arguments(const NamedSlot& slot, Track track) {
    if (std::ranges::count(slot.code->function->parameters, slot.name, &ir::Parameter::name) == 0) return;
    const std::vector<Call> calls = callers_of(index_, *slot.code);
    track.is_sure &= calls.size() == 1;
    for (const Call& call : calls) {
      if (const ir::Operand* argument = call.argument_for(slot.name))
        add_slot(slot_of(index_, *call.site.code, argument->value), track);
    }
  }

  void follow(const Site& site, size_t position, const Track& track) {
    const ir::Instruction& it = *site.instruction;
    const bool is_stored = position + 1 == it.operand_count && (it.op != Op::StoreField || position == 1);
    if (it.op == Op::Assign) return add_value(*site.code, it.result, track.passed(true));
    if (it.op == Op::StoreField || it.op == Op::StoreGlobal || it.op == Op::StoreCell ||
        it.op == Op::StoreMember) {
      if (is_stored) add_slot(slot_at(index_, site), track.passed(true, it.op == Op::StoreField));
    } else if (it.op == Op::Return || it.op == Op::Yield) {
      follow_result(site, it.op == Op::Yield && !track.is_derived ? track.inside({}) : track);
    } else if (track.is_derived) {
      follow_derived(site, position, track);
    } else if (is_call(it) && (position > 0 || it.op == Op::Call)) {
      follow_argument(site, position, track);
    } else if (it.op == Op::Build && it.as<ir::Shape>() <= ir::Shape::Dict &&
               site.operands()[position].spread == ir::Spread::None) {
      add_result(site, track.inside(key_in_display(site, position)));
    } else if (it.op == Op::Branch || it.op == Op::Not) {
      if (track.keys.empty()) note(UseKind::Tests, site, track);
    } else if (position == 0 && !track.keys.empty()) {
      follow_outer(site, track);
    } else if (position == 0 || it.op == Op::Compare) {
      follow_object(site, track);
    } else {
      read(site, track, it.op == Op::StoreItem || it.op == Op::Append ? UseKind::Escapes : UseKind::Reads);
    }
  }

  void read(const Site& site, const Track& track, UseKind kind = UseKind::Reads, uint32_t count = 0) {
    note(kind, site, track, count);
    Track derived = track.derived();
    derived.is_entry =
        track.is_the_object() && (site.instruction->op == Op::Next || kind == UseKind::LooksUp ||
                                  (kind == UseKind::ReadsTail && count == 1));
    if (derived.is_entry) return add_result(site, derived);
    follow_derived(site, site.operands().size() - 1, derived);
  }

  void follow_result(const Site& site, const Track& track) {
    if (add_slot(NamedSlot{.kind = NamedSlot::Kind::Result, .code = site.code}, track.passed(true))) return;
    // A framework may be the caller.
    const Symbol name = site.code->function->name;
    found_.feeds_gradients |= name == index_.models.names().forward || index_.models.is_callback_name(name);
    if (!track.is_derived) note(UseKind::Reads, site, track);
  }

  // `entry.reward`, where only `entry.value` has a graph.
  bool picks_a_plain_part(const Site& site, size_t position) const {
    const ir::Instruction& it = *site.instruction;
    const Symbol part = it.op == Op::LoadField  ? it.name
                        : it.op == Op::LoadItem ? constant_in(site, 1)
                                                : Symbol();
    const bool is_a_name =
        !part.empty() && part.text().find_first_not_of("-0123456789") != std::string_view::npos;
    return position == 0 && is_a_name && !path_.graph_parts.empty() &&
           std::ranges::count(path_.graph_parts, part) == 0;
  }

  void follow_derived(const Site& site, size_t position, const Track& given) {
    if (given.is_entry && picks_a_plain_part(site, position)) return;
    const Track track = given.derived();
    const std::optional<Effect> effect = effect_at(index_, site);
    if (cuts_the_graph(effect) || site.instruction->op == Op::Compare) return;
    found_.feeds_gradients |= effect == Effect::Backward || effect == Effect::Grad;
    const Op op = site.instruction->op;
    if (position > 0 &&
        (op == Op::StoreItem || op == Op::Append || effect == Effect::Append || effect == Effect::Extend)) {
      add_value(*site.code, site.operands()[0].value, track);
      add_slot(slot_of(index_, *site.code, site.operands()[0].value), track);
    }
    if (is_call(*site.instruction) && !effect) enter_callees(site, position, track);
    add_result(site, track);
  }

  bool enter_callees(const Site& site, size_t position, const Track& track) {
    bool has_entered = false;
    for (const Call& call : callees_of(index_, site)) {
      const Symbol name = call.parameter_for(position);
      if (name.empty()) continue;
      const bool is_field = call.callee->function->kind == ir::FunctionKind::ClassBody;
      const std::optional<NamedSlot> slot = is_field ? NamedSlot{.kind = NamedSlot::Kind::Field,
                                                                 .name = name,
                                                                 .classes = {call.callee},
                                                                 .is_on_class = true}
                                                     : variable_named(*call.callee, name);
      add_slot(slot, track.passed(call.is_sure, true));
      has_entered |= slot && call.is_sure;
    }
    return has_entered;
  }

  void follow_argument(const Site& site, size_t position, const Track& track) {
    if (enter_callees(site, position, track)) {
      // What a module makes of a tensor has its graph.
      if (!is_container_) add_result(site, track.derived());
      return;
    }
    const std::optional<Effect> effect = effect_at(index_, site);
    const bool is_function =
        site.instruction->op == Op::Call ||
        Resolver(index_).value(*site.code, site.operands()[0].value).kind == Type::Kind::Library;
    if (effect == Effect::Length) return note(UseKind::Counts, site, track);
    if (effect == Effect::IsInstance) return;
    if (position == 1 && is_function && track.is_the_object() &&
        (effect == Effect::Append || effect == Effect::Pop))
      return note(effect == Effect::Pop ? UseKind::Removes : UseKind::Adds, site, track);
    if (effect == Effect::Enumerate && !track.keys.empty()) return add_result(site, pairs_of(track));
    const bool is_harmless = effect && effect != Effect::HandOver && effect != Effect::Partial &&
                             effect != Effect::Thread && effect != Effect::Append &&
                             effect != Effect::Record && effect != Effect::Dict &&
                             effect != Effect::SetAttribute;
    read(site, track, is_harmless ? UseKind::Reads : UseKind::Escapes);
  }

  // The second of each pair is an entry.
  static Track pairs_of(const Track& track) {
    Track pairs = track.passed(true, true);
    pairs.keys.front() = {Symbol("1")};
    return pairs.inside({});
  }

  static Symbol constant_in(const Site& site, size_t position) {
    const ir::Instruction* key = site.code->function->definition_of(site.operands()[position].value);
    return key != nullptr && key->op == Op::Constant ? key->name : Symbol();
  }

  static Symbol key_in_display(const Site& site, size_t position) {
    if (site.instruction->as<ir::Shape>() != ir::Shape::Dict) return Symbol(std::to_string(position));
    return position > 0 ? constant_in(site, position - 1) : Symbol();
  }

  std::optional<Effect> method_at(const Site& site) const {
    const Api* api = site.instruction->op == Op::CallMethod
                         ? index_.models.method(site.instruction->name, Receiver::Container)
                         : nullptr;
    return api == nullptr ? std::nullopt : std::optional(api->effect);
  }

  // A container around the object.
  void follow_outer(const Site& site, const Track& track) {
    const ir::Instruction& it = *site.instruction;
    const std::optional<Effect> method = method_at(site);
    if (method == Effect::Values) return add_result(site, values_of(track));
    if (method == Effect::Items) return add_result(site, pairs_of(track));
    if (method == Effect::Clear) return note(UseKind::Removes, site, track);
    if (method == Effect::Keys || method == Effect::Append) return;
    const bool has_key =
        it.operand_count > 1 && (it.op == Op::LoadItem || it.op == Op::StoreItem || method == Effect::Get ||
                                 method == Effect::SetDefault || method == Effect::Pop);
    if (!has_key && it.op != Op::Next && it.op != Op::Unpack) return read(site, track);
    if (!has_key && track.keys.front().is_of_dict) return;
    const bool is_counted = it.op == Op::Unpack && it.as<ir::Pick>() == ir::Pick::FromStart;
    const Symbol key = has_key      ? constant_in(site, 1)
                       : is_counted ? Symbol(std::to_string(it.index))
                                    : Symbol();
    const Symbol wanted = track.keys.front().key;
    if (!key.empty() && !wanted.empty() && key != wanted && !key.text().starts_with('-')) return;
    Track entry = track;
    entry.keys.erase(entry.keys.begin());
    entry.is_shared |= key.empty();
    if (it.op != Op::StoreItem) return add_result(site, entry);
    add_binding(site, entry, 1);
  }

  static Track values_of(const Track& track) {
    Track values = track;
    values.keys.front() = {};
    return values;
  }

  void follow_object(const Site& site, const Track& track) {
    const ir::Instruction& it = *site.instruction;
    if (it.op == Op::Compare) {
      const auto kind = it.as<ir::Comparison>();
      const bool seeks = kind == ir::Comparison::In || kind == ir::Comparison::NotIn;
      if (kind == ir::Comparison::Is || kind == ir::Comparison::IsNot || (seeks && !track.keys.empty()))
        return;
      note(seeks ? UseKind::LooksUp : UseKind::Reads, site, track);
    } else if (it.op == Op::StoreItem) {
      const ir::Instruction* key = site.code->function->definition_of(site.operands()[1].value);
      const bool is_fixed = key != nullptr && (key->op == Op::Constant || is_slice(*key));
      if (it.operand_count == 2 || (is_container_ && is_fixed && is_slice(*key)))
        note(UseKind::Removes, site, track);
      else if (!is_container_ || !is_fixed)
        note(UseKind::Adds, site, track);
    } else if (it.op == Op::Update && is_container_) {
      note(UseKind::AddsAll, site, track);
      add_result(site, track);
    } else if (it.op == Op::LoadItem && is_container_) {
      follow_item(site, track);
    } else if (!is_container_ && effect_at(index_, site) == Effect::InPlace) {
      if (it.operand_count > 1) note(UseKind::Adds, site, track);
      add_result(site, track);
    } else if (is_container_ && it.op == Op::LoadField) {
      // A bound method, as a callback.
      const Api* api = index_.models.method(it.name, Receiver::Container);
      note(api != nullptr && api->effect == Effect::Append ? UseKind::Adds : UseKind::Escapes, site, track);
    } else {
      follow_method(site, track);
    }
  }

  static bool is_slice(const ir::Instruction& key) {
    return key.op == Op::Build && key.as<ir::Shape>() == ir::Shape::Slice;
  }

  void follow_item(const Site& site, const Track& track) {
    const ir::Function& function = *site.code->function;
    const ir::Instruction* key = function.definition_of(site.operands()[1].value);
    const bool is_range = key != nullptr && is_slice(*key);
    // `[-10:]`
    if (is_range && key->operand_count == 1 && site.code->unit->source.slice(key->range).ends_with(':'))
      key = function.definition_of(function.operands_of(*key)[0].value);
    const std::string_view text = key != nullptr && key->op == Op::Constant ? key->name.text() : "";
    uint32_t count = 0;
    if (text.starts_with('-')) std::from_chars(text.data() + 1, text.data() + text.size(), count);
    read(site, track, count > 0 ? UseKind::ReadsTail : is_range ? UseKind::Reads : UseKind::LooksUp, count);
  }

  void follow_method(const Site& site, const Track& track) {
    const std::optional<Effect> method = is_container_ ? method_at(site) : std::nullopt;
    if (method == Effect::Append) return note(UseKind::Adds, site, track);
    if (method == Effect::Extend || method == Effect::Update) return note(UseKind::AddsAll, site, track);
    if (method == Effect::Clear) return note(UseKind::Removes, site, track);
    if (method == Effect::SetDefault) note(UseKind::Adds, site, track);
    if (method == Effect::Pop || (method == Effect::Get && site.instruction->operand_count == 1)) {
      note(UseKind::Removes, site, track);
      if (site.code->function->is_statement(*site.instruction)) return;
    }
    read(site, track,
         method == Effect::Get || method == Effect::SetDefault ? UseKind::LooksUp : UseKind::Reads);
  }

  Index& index_;
  const HolderPath& path_;
  bool is_container_;
  HolderUses found_;
  std::vector<std::pair<Held, Track>> pending_;
  std::vector<std::pair<NamedSlot, Track>> slots_;
  // Of the object's own places.
  std::vector<std::pair<Site, Track>> bindings_;
  std::set<std::pair<Key, std::tuple<size_t, bool, bool, bool>>> seen_;
  std::set<Key> reached_;
};

}  // namespace

std::vector<HolderUse> HolderUses::with(std::initializer_list<UseKind> kinds) const {
  std::vector<HolderUse> some;
  std::ranges::copy_if(uses, std::back_inserter(some),
                       [&](const HolderUse& use) { return std::ranges::count(kinds, use.kind) > 0; });
  return some;
}

HolderUses uses_of_holder(Index& index, const HolderPath& path) { return UseSearch(index, path).run(); }

}  // namespace torchleak
