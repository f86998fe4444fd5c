// collection-grows: a list or a table on a long-lived object gains tensors, and nothing takes them out.
#include "checks/rules.h"

namespace torchleak {
namespace {

// Graphs, models and state dicts have rules of their own.
std::optional<Path> data_in(const RuleContext& it, ObjectId entry, ScopeId loop,
                            bool may_be_wrapped = false) {
  const auto is_data = [&](ObjectId id) {
    return (!loop || it.values.is_born_in(id, loop)) && it.payloads.is_batch_sized(id) &&
           !it.graphs.has_graph(id);
  };
  return may_be_wrapped ? it.retention.find_path(entry, is_data) : it.retention.find_own(entry, is_data);
}

// Why the growth has no end, if anything shows that.
std::optional<std::string_view> occasion_of(const RuleContext& it, const Growth& growth, const Store& field,
                                            ObjectId data) {
  if (it.tables.has_unique_key(growth.first)) return "under a new key for every request";
  if (it.tables.is_filled_by_sample(growth)) {
    // A data set's own cache on the host is there on purpose, and is as large as the data set at most.
    if (it.stores.is_global(field.holder)) return "for every sample, in each of the loader's workers";
    return it.values.is_on_device(data) ? std::optional("on the device for every sample") : std::nullopt;
  }
  // Under a condition, it may be a few examples for a plot.
  const auto is_activation = [&](ObjectId id) { return it.payloads.is_activation(id); };
  if (!it.tables.is_unconditional(growth) || !it.retention.find_own(growth.kept, is_activation))
    return std::nullopt;
  if (it.loops.is_in_every_epoch(growth.loop)) return "on every step of every epoch";
  if (!it.loops.is_visible(growth.loop) || !it.loops.is_step_loop(growth.loop)) return std::nullopt;
  if (it.events.trains(growth.loop) && it.tables.is_read_after_each_epoch(growth))
    return "on every step of every epoch";
  // Results that are collected and then used are what the program is for.
  const bool is_in_vain =
      it.loops.is_endless(growth.loop) || (it.entry.is_program && it.tables.is_never_read(field));
  return is_in_vain ? std::optional("on every step") : std::nullopt;
}

std::string_view advice_for(const RuleContext& it, const Growth& growth, ObjectId data) {
  if (it.tables.has_unique_key(growth.first)) return "remove each entry when its request is over";
  if (!it.tables.is_filled_by_sample(growth))
    return "clear it when its entries have been used, as at the end of each epoch";
  return it.values.is_on_device(data) ? "keep samples on the host, and move each batch when it is used"
                                      : "limit its size, and take out the oldest entry when it is full";
}

void inspect_attributes(RuleContext& it, std::vector<ObjectId>& reported) {
  for (const Growth& growth : it.growths.all()) {
    const std::optional<Store> field = it.tables.attribute_of(growth);
    const std::optional<Path> held =
        field ? data_in(it, growth.kept, growth.loop, it.tables.is_filled_by_sample(growth)) : std::nullopt;
    if (!held || std::ranges::count(reported, growth.first.holder) > 0) continue;
    const std::optional<std::string_view> occasion = occasion_of(it, growth, *field, held->end);
    if (!occasion || !it.tables.is_never_emptied(*field, growth.first)) continue;
    it.report(growth.first.moment, Severity::Warning, Impact::Unbounded)
        .held_by(HolderKind::Slot)
        .says("{} gains a tensor {}, and nothing takes it out", it.holder(growth.first), *occasion)
        .step(growth.first.location(), "the entry is added here")
        .steps(it.steps_to_loop(growth.first.moment.scope, growth.loop))
        .fix("{}", advice_for(it, growth, held->end));
  }
}

void inspect_siblings(RuleContext& it, std::vector<ObjectId>& reported) {
  for (const auto& [entry, field, sibling] : it.tables.forgotten_entries()) {
    if (std::ranges::count(reported, entry.holder) > 0 || !data_in(it, entry.value, {}) ||
        !it.tables.is_never_emptied(field, entry))
      continue;
    reported.push_back(entry.holder);
    it.report(entry.moment, Severity::Warning, Impact::Unbounded)
        .held_by(HolderKind::Slot)
        .says("{} keeps a tensor under each key, although the clean-up takes that key out of {}",
              it.holder(entry), it.holder(sibling))
        .step(entry.location(), "the entry is added here")
        .step(sibling.location(), "this entry has the same key, and is removed later")
        .fix("remove the key from {} wherever it is removed from {}", it.holder(entry), it.holder(sibling));
  }
}

void inspect_caps(RuleContext& it) {
  std::vector<Range> reported;
  for (const auto& [store, counter] : it.collections.uncapped()) {
    const auto is_data = [&](ObjectId id) { return it.payloads.is_batch_sized(id); };
    if (!it.retention.find_own(store.value, is_data) || std::ranges::count(reported, counter.test) > 0)
      continue;
    reported.push_back(counter.test);
    const Source* source = store.location().source;
    it.report(store.moment, Severity::Warning, Impact::Unbounded)
        .held_by(HolderKind::Slot)
        .says("{} grows past its cap, because {} is not advanced when it grows", it.holder(store),
              quoted(counter.name))
        .step({source, counter.start}, "the counter starts here")
        .step({source, counter.test}, "this test is meant to stop the growth")
        .fix("add to {} in the same branch", quoted(counter.name));
  }
}

void inspect_trims(RuleContext& it) {
  for (const auto& [variable, field, entry] : it.tables.lost_trims()) {
    if (!data_in(it, entry.value, {}) || it.resets.is_reset_elsewhere(field, entry)) continue;
    it.report(variable.moment, Severity::Warning, Impact::Unbounded)
        .held_by(HolderKind::Slot, entry.location())
        .says("{} grows past its cap, because the shortened copy goes to {}, which nothing reads",
              it.holder(field), quoted(variable.name))
        .step(entry.location(), "the entry is added here")
        .fix("assign the slice to {}, or use a `collections.deque` with `maxlen`", it.holder(field));
  }
}

void inspect_datasets(RuleContext& it) {
  const auto is_result = [&](ObjectId id) { return it.values.is_tensor(id) && !it.values.is_on_cpu(id); };
  for (const Store& store : it.stores.of_values(is_result)) {
    const ScopeId loop = it.loops.around(store.moment.scope);
    if (!it.loops.is_visible(loop) || store.is_assumed || store.dropped != nullptr ||
        it.values.is_born_in(store.holder, loop) || !it.tables.is_per_sample_of_a_dataset(store) ||
        !it.payloads.is_output_on_device(store.value) || it.graphs.has_graph(store.value))
      continue;
    it.report(store.moment, Severity::Warning, Impact::Unbounded)
        .held_by(HolderKind::Slot)
        .says("{} is part of a data set, and gains a result that stays on the device for every sample",
              it.holder(store))
        .step(it.values.birthplace(store.value), "the result is computed here")
        .steps(it.steps_to_loop(store.moment.scope, loop))
        .fix("store it with `.cpu()`");
  }
}

}  // namespace

void inspect_collection_grows(RuleContext& it) {
  std::vector<ObjectId> reported;
  inspect_siblings(it, reported);
  inspect_attributes(it, reported);
  inspect_caps(it);
  inspect_trims(it);
  inspect_datasets(it);
}

}  // namespace torchleak
