#include "analysis/python/queries/holders.h"

#include "analysis/python/queries/queries.h"
#include "analysis/python/words.h"

namespace torchleak {
namespace {

constexpr size_t kMaxHoldersSearched = 2'000;

struct Step {
  ObjectId object;
  HoldsBy way = HoldsBy::Reference;
  // A layer of the model is only part of it, unless a graph that ran it holds it.
  bool is_layer = false;
  EdgeId edge;
  size_t next = 0;
};

Path path_from(const std::vector<Step>& steps, size_t index) {
  Path path;
  for (; steps[index].edge; index = steps[index].next) path.edges.push_back(steps[index].edge);
  path.end = steps[index].object;
  return path;
}

}  // namespace

std::vector<ObjectId> HolderQueries::parts_of(ObjectId model) const {
  std::vector<ObjectId> parts;
  for (size_t index = 0; index < heap_.object_count(); ++index) {
    const ObjectId id(index);
    const bool is_member =
        heap_[id].kind == ObjectKind::Module || heap_[id].traits.has_any({Trait::Parameter, Trait::Assumed});
    if (id == model || (is_member && heap_.comes_from(id, model))) parts.push_back(id);
  }
  return parts;
}

bool HolderQueries::lasts(EdgeId id, const Stretch& stretch) const {
  const Edge& edge = heap_[id];
  const Moment* dropped = heap_.first_drop(id);
  if (edge.kind == EdgeKind::Field && edge.from != stretch.owner &&
      std::ranges::count(stretch.reset_attributes, edge.slot.name) > 0)
    return false;
  return !edge.is_assumed && edge.added.time < stretch.from.time &&
         (dropped == nullptr || dropped->time > stretch.until) &&
         !timeline_.are_exclusive(edge.added.scope, stretch.from.scope);
}

bool HolderQueries::is_name(const Edge& edge, const Stretch& stretch) const {
  const Object& holder = heap_[edge.from];
  // A captured variable is a name until its function returns.
  if (holder.kind == ObjectKind::Cell) return timeline_[holder.born.scope].end > stretch.until;
  if (holder.kind != ObjectKind::Instance && edge.from != stretch.owner)
    return holder.kind == ObjectKind::Frame || holder.kind == ObjectKind::Namespace ||
           holder.kind == ObjectKind::Class;
  const auto has = [&](Symbol attribute) {
    return bool(heap_.target(edge.from, EdgeKind::Field, {attribute}));
  };
  return edge.kind == EdgeKind::Field &&
         (edge.from == stretch.owner || std::ranges::any_of(stretch.reset_attributes, has));
}

std::optional<HoldsBy> HolderQueries::way_over(const Edge& edge, HoldsBy so_far) const {
  const Object& holder = heap_[edge.from];
  if (edge.is_reference() || (edge.kind == EdgeKind::Feeds && holder.has(Trait::KeepsArguments)))
    return so_far;
  if (edge.kind == EdgeKind::Derives && (so_far == HoldsBy::Graph || queries_.values.is_module(edge.to)))
    return queries_.graphs.has_graph(edge.from) ? std::optional(HoldsBy::Graph) : std::nullopt;
  const bool is_piece = edge.kind == EdgeKind::Base && so_far != HoldsBy::Graph &&
                        so_far != HoldsBy::Parameters && queries_.views.is_slice(edge.from);
  return is_piece ? std::optional(HoldsBy::View) : std::nullopt;
}

std::vector<NamedHolder> HolderQueries::of(ObjectId value, const Stretch& stretch) const {
  std::vector<Step> steps{{.object = value}};
  if (queries_.values.is_module(value)) {
    if (const ObjectId all = heap_.target(value, EdgeKind::Field, {words::kParameter}))
      steps.push_back({.object = all, .way = HoldsBy::Parameters});
    for (const ObjectId part : parts_of(value)) {
      if (part != value && queries_.values.is_module(part))
        steps.push_back({.object = part, .is_layer = true});
    }
  }
  ObjectSet seen(heap_);
  for (const Step& start : steps) seen.add(start.object);
  std::vector<NamedHolder> found;
  for (size_t index = 0; index < std::min(steps.size(), kMaxHoldersSearched); ++index) {
    const Step step = steps[index];
    for (const EdgeId id : heap_.into(step.object)) {
      const Edge& edge = heap_[id];
      const std::optional<HoldsBy> way = lasts(id, stretch) ? way_over(edge, step.way) : std::nullopt;
      if (!way || (step.is_layer && way != HoldsBy::Graph)) continue;
      if (is_name(edge, stretch)) {
        // A loop over the parameters leaves only the last one bound.
        if (step.edge || step.object == value)
          found.push_back({.name = queries_.stores.at(id), .path = path_from(steps, index), .way = *way});
      } else if (!seen.has(edge.from)) {
        seen.add(edge.from);
        steps.push_back({.object = edge.from, .way = *way, .edge = id, .next = index});
      }
    }
  }
  return found;
}

}  // namespace torchleak
