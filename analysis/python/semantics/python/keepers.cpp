#include "analysis/python/semantics/python/keepers.h"

#include "analysis/python/index/resolver.h"
#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/containers.h"
#include "analysis/python/semantics/python/dispatch.h"

namespace torchleak {

namespace {

// A test of whether the call passes a keyword, as something other than `None`.
auto given_in(const Arguments& arguments, ObjectId none) {
  return [&arguments, none](Symbol keyword) {
    const Value value = arguments.named(keyword);
    return !value.empty() && value.only() != none;
  };
}

}  // namespace

bool Keepers::is_bounded(const Keeper& keeper, const Arguments& arguments) const {
  // A trainer's options are gathered in an object of their own, beforehand.
  const auto is_given_nearby = [&](Symbol keyword) {
    return keeper.keeps == Keeps::Outputs &&
           std::ranges::count(vm_.site.code->function->operands, keyword, &ir::Operand::keyword) > 0;
  };
  return std::ranges::any_of(keeper.unless, is_given_nearby) ||
         (arguments.is_open && !keeper.unless.empty()) ||
         std::ranges::any_of(keeper.unless, given_in(arguments, vm_.none()));
}

KeeperCall& Keepers::record(KeeperCall::Kind kind, const Keeper& keeper, ObjectId holder,
                            const Arguments& arguments) {
  KeeperCall call{.kind = kind,
                  .keeper = &keeper,
                  .holder = holder,
                  .is_bounded = is_bounded(keeper, arguments),
                  .moment = vm_.now()};
  for (const Argument& argument : arguments.list)
    call.arguments.insert(call.arguments.end(), argument.value.begin(), argument.value.end());
  return run_.keeper_calls.emplace_back(std::move(call));
}

bool Keepers::is_given_a_loader(const Arguments& arguments) const {
  if (heap_.any(arguments.at(0), [](const Object& it) { return it.does(Effect::Loader); })) return true;
  const auto operands = vm_.site.operands();
  if (operands.size() < 2) return false;
  const Api* declared = Resolver(knowledge_.index).value(*vm_.site.code, operands[1].value).api;
  return declared != nullptr && declared->effect == Effect::Loader;
}

// What the model that the keeper is given returns for one batch. The library's own loop is out of sight.
Value Keepers::sample_output(const Keeper& keeper, const Arguments& arguments) {
  const auto model = std::ranges::find_if(
      arguments.list, [&](const Argument& it) { return heap_.any_is(it.value, ObjectKind::Module); });
  if (model == arguments.list.end()) return {};
  const ScopedValue in_scope(vm_.scope, vm_.open_scope({.kind = ScopeKind::Setup}));
  const ScopedValue same_mode(vm_.gradients, true);
  return keeper.steps.empty()
             ? calls_.call(model->value, Arguments::unseen())
             : dispatch_.call_method(model->value.first(), keeper.steps.front(), Arguments::unseen());
}

void Keepers::note_function(Symbol name, const Arguments& arguments, const Value& result) {
  if (knowledge_.models.releases_a_keeper(name)) note_unseen_release();
  const Keeper* keeper = knowledge_.models.keeper(name);
  if (keeper == nullptr || result.empty()) return;
  if (!std::ranges::all_of(keeper->needs, given_in(arguments, vm_.none()))) return;
  const bool samples = keeper->keeps == Keeps::Outputs && !is_bounded(*keeper, arguments);
  const Value output = samples ? sample_output(*keeper, arguments) : Value();
  const bool is_first_of_several =
      keeper->keeps == Keeps::Itself && heap_[result.first()].kind == ObjectKind::Tuple;
  const ObjectId holder =
      is_first_of_several ? containers_.load_item(result.first(), vm_.position(0)).first() : result.first();
  makers_[holder] = run_.keeper_calls.size();
  KeeperCall& call = record(KeeperCall::Kind::Make, *keeper, holder, arguments);
  if (samples) call.arguments.assign(output.begin(), output.end());
  if (keeper->keeps == Keeps::Items) call.is_given_a_loader = is_given_a_loader(arguments);
  // A lone constant may name an earlier result, to be used again.
  if (keeper->keeps == Keeps::Results && arguments.positional_count() == 1 &&
      heap_.any_is(arguments.at(0), ObjectKind::Constant))
    call.is_bounded = true;
}

void Keepers::note_method(ObjectId receiver, Symbol name, const Arguments& arguments) {
  const auto maker = makers_.find(receiver);
  if (maker == makers_.end()) {
    const Keeper* by_name =
        heap_[receiver].kind == ObjectKind::Unknown ? knowledge_.models.keeper_of_arguments(name) : nullptr;
    if (by_name != nullptr) record(KeeperCall::Kind::Add, *by_name, receiver, arguments);
    return;
  }
  const Keeper& keeper = *run_.keeper_calls[maker->second].keeper;
  const bool was_bounded = run_.keeper_calls[maker->second].is_bounded;
  if (keeper.is_released_by(name) || name == words::kExit) {
    record(KeeperCall::Kind::Release, keeper, receiver, {});
  } else if (std::ranges::count(keeper.methods, name) > 0 || name == words::kEnter) {
    const bool samples = keeper.keeps == Keeps::Predictions && !is_bounded(keeper, arguments);
    const Value output = samples ? sample_output(keeper, arguments) : Value();
    KeeperCall& call = record(KeeperCall::Kind::Add, keeper, receiver, arguments);
    call.is_bounded |= was_bounded;
    if (samples) call.arguments.assign(output.begin(), output.end());
  } else if (std::ranges::count(keeper.steps, name) > 0) {
    record(KeeperCall::Kind::Step, keeper, receiver, {});
  }
}

void Keepers::note_unseen_release() {
  run_.keeper_calls.push_back({.kind = KeeperCall::Kind::Release, .moment = vm_.now()});
}

}  // namespace torchleak
