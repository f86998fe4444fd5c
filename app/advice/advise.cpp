#include "app/advice/advise.h"

#include "app/advice/keepers.h"
#include "app/advice/limits.h"
#include "app/advice/registrations.h"
#include "app/advice/tensor_edits.h"
#include "app/advice/unnamed.h"
#include "app/advice/wording.h"
#include "app/fix/fixer.h"

namespace torchleak {
namespace {

using runner::Advice;
using runner::LinkKind;
using runner::Shape;

// Of each process; the rest explain little.
constexpr size_t kMaxAdvised = 8;

Shape shape_of(const Target& target) {
  if (target.ends_in(LinkKind::Hooks)) return Shape::Hooks;
  if (target.ends_in(LinkKind::Cache)) return Shape::Cache;
  const auto any_tensor = [&](bool runner::KeptTensor::* trait) {
    return (target.way->tensor && (*target.way->tensor).*trait) ||
           (target.entry != nullptr && !target.inner.empty() &&
            std::ranges::any_of(target.way->parts, trait));
  };
  if (any_tensor(&runner::KeptTensor::has_graph)) return Shape::Graph;
  if (target.entry == nullptr) return Shape::Accumulation;
  return any_tensor(&runner::KeptTensor::is_oversized) ? Shape::View : Shape::Container;
}

std::vector<Edit> edits_for(const Subject& subject, const Diagnosis& diagnosis, const HolderUse& store) {
  // The run has not seen what the carrier is.
  if (!diagnosis.carrier.empty()) return {};
  if (diagnosis.shape == Shape::Hooks) return remove_hook_after_use(subject.sources.index(), store.site);
  if (store.site.instruction->op == ir::Op::Decorate) return limit_cache(subject, store.site);
  if (diagnosis.shape == Shape::Cache) return evict_oldest(subject.target, store);
  const std::optional<uint32_t> needed =
      subject.target.entry != nullptr ? entries_needed(diagnosis.uses) : std::nullopt;
  if (needed && (diagnosis.shape == Shape::Container || entries_are_large(subject.target)))
    return keep_last_entries(subject, diagnosis.uses, store, *needed);
  const bool may_cut =
      diagnosis.shape == Shape::View || (diagnosis.shape == Shape::Graph && !diagnosis.uses.feeds_gradients);
  return may_cut ? cut_stored_tensors(subject, store) : std::vector<Edit>();
}

// All or none: a part would leave the growth.
std::vector<Edit> edits_for(const Subject& subject, const Diagnosis& diagnosis) {
  std::vector<Edit> edits;
  for (const HolderUse& store : diagnosis.stores.chosen) {
    const std::vector<Edit> own = edits_for(subject, diagnosis, store);
    if (own.empty()) return {};
    edits.insert(edits.end(), own.begin(), own.end());
  }
  return edits;
}

std::vector<Edit> if_sound(std::vector<Edit> edits, const MeasuredSources& sources) {
  if (edits.empty()) return edits;
  const Source* source = edits.front().location.source;
  const Code& file = *sources.top_level(source->path());
  if (std::ranges::any_of(edits, [&](const Edit& edit) { return edit.location.source != source; }) ||
      sources.has_changed(file) || !sources.is_own(file))
    return {};
  std::ranges::stable_sort(edits, {}, [](const Edit& edit) { return edit.location.range; });
  edits.erase(std::ranges::unique(edits).begin(), edits.end());
  try {
    fixed_text({source, edits});
  } catch (const FileError&) {
    return {};
  }
  return edits;
}

void find_stores(const Subject& subject, Diagnosis& diagnosis) {
  if (diagnosis.shape == Shape::Hooks || diagnosis.shape == Shape::Cache) {
    diagnosis.stores =
        diagnosis.shape == Shape::Hooks ? hook_registrations(subject) : cache_decorations(subject);
  } else if (subject.target.links.empty()) {
    diagnosis.uses = uses_of_unnamed_list(subject);
    diagnosis.stores = choose_stores(subject, diagnosis.uses);
  } else if (const std::optional<HolderPath> path = path_to(subject.target, subject.sources)) {
    diagnosis.uses = uses_of_holder(subject.sources.index(), *path);
    // Of a library that knows the holder, only some files are in sight.
    diagnosis.uses.is_complete &= std::ranges::all_of(
        diagnosis.uses.uses, [&](const HolderUse& it) { return subject.sources.is_own(*it.site.code); });
    diagnosis.stores = choose_stores(subject, diagnosis.uses);
    if (!diagnosis.stores.chosen.empty() || diagnosis.shape != Shape::Graph || path->is_container) return;
    if (auto carrier = find_carrier(subject, diagnosis.uses)) {
      diagnosis.carrier = carrier->first.name;
      diagnosis.uses = std::move(carrier->second);
      diagnosis.stores = choose_stores(subject, diagnosis.uses);
    }
  }
}

// The package whose code or class the holder is; empty if it is the user's own.
std::string library_of(const Subject& subject, const Stores& stores) {
  if (!stores.chosen.empty()) {
    const bool is_own = std::ranges::any_of(
        stores.chosen, [&](const HolderUse& it) { return subject.sources.is_own(*it.site.code); });
    return is_own ? "" : package_of(stores.chosen.front().site.location().source->path());
  }
  if (subject.target.links.empty()) return "";
  const runner::Link& last = subject.target.links.back();
  if (last.kind == LinkKind::Other) return last.name.substr(0, last.name.find('.'));
  return last.owners.empty() ? "" : package_of(last.owners.front().path);
}

std::optional<Advice> advice_on(const Subject& subject) {
  Diagnosis diagnosis{.shape = shape_of(subject.target)};
  find_stores(subject, diagnosis);
  Stores& stores = diagnosis.stores;
  diagnosis.package = library_of(subject, stores);
  if (!diagnosis.package.empty()) {
    diagnosis.shape = Shape::Library;
    diagnosis.keeper = keeper_behind(subject, diagnosis.package);
    if (diagnosis.keeper && stores.chosen.empty()) stores = {{{UseKind::Adds, diagnosis.keeper->site}}, true};
  }
  if (stores.chosen.empty()) return std::nullopt;
  if (diagnosis.shape == Shape::Container && subject.target.entry->type == "dict" &&
      is_a_memo(stores.chosen.front(), diagnosis.uses))
    diagnosis.shape = Shape::Cache;
  diagnosis.has_changed = std::ranges::any_of(
      stores.chosen, [&](const HolderUse& it) { return subject.sources.has_changed(*it.site.code); });
  stores.are_certain &= !diagnosis.has_changed;
  Advice advice{.shape = diagnosis.shape, .is_certain = stores.are_certain};
  for (const HolderUse& store : stores.chosen) advice.statements.push_back(statement_of(store.site));
  if (diagnosis.keeper) advice.call = statement_of(diagnosis.keeper->site);
  if (diagnosis.keeper) {
    advice.edits = if_sound(diagnosis.keeper->edits, subject.sources);
  } else if (stores.are_certain && diagnosis.shape != Shape::Library) {
    advice.edits = if_sound(edits_for(subject, diagnosis), subject.sources);
  }
  advice.text = advice_text(subject, diagnosis);
  return advice;
}

// The chains that go on from one container, and those of other ranks, need one answer.
std::string identity_of(const Target& target, const runner::Process& process) {
  std::string identity = (process.trace->worker_of ? "worker " : "") + target.name;
  for (const runner::Link& link : target.links) {
    for (const auto& [path, name, line] : link.owners) identity += path + name + std::to_string(line);
  }
  return identity;
}

}  // namespace

void advise(runner::Job& job) {
  std::shared_ptr<MeasuredSources> sources;
  std::map<std::string, std::shared_ptr<const Advice>> known;
  for (runner::Process& process : job.processes) {
    std::vector<runner::GrowingHolder>& holders = process.causes.holders;
    for (runner::GrowingHolder& holder : std::span(holders).first(std::min(holders.size(), kMaxAdvised))) {
      const std::optional<Target> target = target_of(holder);
      if (!target) continue;
      const auto [entry, is_new] = known.try_emplace(identity_of(*target, process));
      if (!sources) sources = std::make_shared<MeasuredSources>(job);
      if (std::optional<Advice> advice =
              is_new ? advice_on({*sources, process, holder, *target}) : std::nullopt) {
        advice->sources = sources;
        entry->second = std::make_shared<Advice>(std::move(*advice));
      }
      holder.advice = entry->second;
    }
  }
}

}  // namespace torchleak
