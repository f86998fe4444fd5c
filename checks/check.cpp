#include "checks/check.h"

namespace torchleak {
namespace {

constexpr size_t kMaxCallSteps = 3;

}  // namespace

FindingBuilder& FindingBuilder::held_by(HolderKind kind) { return held_by(kind, finding_.location); }

FindingBuilder& FindingBuilder::held_by(HolderKind kind, const Location& site) {
  finding_.holder = {kind, site};
  return *this;
}

FindingBuilder& FindingBuilder::edits(Applicability applicability, std::vector<Edit> edits) {
  const auto spans_cells = [](const Edit& edit) {
    const auto& [source, range] = edit.location;
    const NotebookCell* cell = source->cell_at(range.begin);
    return cell != nullptr && !cell->range.contains(range);
  };
  if (applicability == Applicability::Manual || std::ranges::any_of(edits, spans_cells)) return *this;
  if (!edits.empty()) finding_.fix.applicability = applicability;
  finding_.fix.edits = std::move(edits);
  return *this;
}

FindingBuilder& FindingBuilder::step(const Location& location, std::string message) {
  std::vector<TraceStep>& trace = finding_.trace;
  if (location.source == nullptr || std::ranges::count(trace, location, &TraceStep::location) > 0)
    return *this;
  if (trace.size() < kMaxTraceSteps) trace.push_back({location, std::move(message)});
  return contributors({&location.source, 1});
}

FindingBuilder& FindingBuilder::steps(const std::vector<TraceStep>& steps) {
  for (const TraceStep& next : steps) step(next.location, next.message);
  return *this;
}

FindingBuilder& FindingBuilder::repeated(const Timeline& timeline, ScopeId scope, ScopeId loop) {
  if (!loop) return *this;
  size_t calls = 0;
  for (; scope && scope != loop && calls < kMaxCallSteps; scope = timeline[scope].parent) {
    const Scope& call = timeline[scope];
    const bool is_by_unseen_caller = !timeline.enclosing(call.parent, ScopeKind::Call);
    if (call.kind != ScopeKind::Call || is_by_unseen_caller || timeline[call.parent].kind == ScopeKind::Hook)
      continue;
    step(call.location, fmt::format("{} is called here", quoted(call.callee->function->name)));
    ++calls;
  }
  if (timeline[loop].reason == RepeatReason::Visible) step(timeline[loop].location, "this loop repeats it");
  return *this;
}

FindingBuilder& FindingBuilder::contributors(std::span<const Source* const> sources) {
  for (const Source* source : sources) {
    if (std::ranges::count(finding_.contributors, source) == 0) finding_.contributors.push_back(source);
  }
  return *this;
}

FindingBuilder Findings::add(const Location& location, Severity severity, Impact impact) {
  return FindingBuilder(findings_.emplace_back(Finding{.rule = rule_,
                                                       .severity = severity,
                                                       .impact = impact,
                                                       .location = location,
                                                       .holder = {.site = location},
                                                       .contributors = {location.source}}));
}

std::vector<Finding> Findings::take() {
  std::vector<Finding> all(std::make_move_iterator(findings_.begin()),
                           std::make_move_iterator(findings_.end()));
  findings_.clear();
  return all;
}

FindingBuilder RuleContext::report(const Moment& moment, Severity severity, Impact impact) {
  return report(moment, moment.site.location(), severity, impact);
}

FindingBuilder RuleContext::report(const Moment& moment, const Location& location, Severity severity,
                                   Impact impact) {
  if (location.source == nullptr || timeline.enclosing(moment.scope, ScopeKind::Setup))
    return FindingBuilder(discarded_);
  // With no top level in sight, how often the code runs is an assumption; a test runs it a few times.
  if (!is_program())
    severity =
        std::min(severity, run.entry.code->unit->role == Role::Test ? Severity::Note : Severity::Warning);
  FindingBuilder draft = findings_.add(location, severity, impact);
  draft.contributors(sources_around(timeline, moment.scope));
  return draft;
}

Severity RuleContext::severity_of_lasting_cycle(ObjectId oldest) const {
  const std::optional<RepeatReason> reason = repeat_reason_of(oldest);
  if (!reason) return Severity::Note;
  return *reason == RepeatReason::Visible ? Severity::Error : Severity::Warning;
}

Severity RuleContext::severity_of_collectable_cycle(ObjectId owner) const {
  const std::optional<RepeatReason> reason = repeat_reason_of(owner);
  if (!reason) return Severity::Note;
  const Object& object = heap[owner];
  if (*reason == RepeatReason::Visible ||
      (*reason == RepeatReason::Framework && object.kind != ObjectKind::Module)) {
    const ScopeId loop = repetition_of(object.born.scope);
    // A wrapper around what is alive anyway costs nothing.
    const auto is_its_own = [&](ObjectId id) {
      const bool is_shell =
          heap[id].is_instance() && heap[id].api == nullptr && !heap[id].has(Trait::WeightCopy);
      return !is_shell && (is_bulky(id) || has_graph(id)) && is_born_in(storage_of(id), loop);
    };
    // Building up a model is not throwing models away.
    return outlives(owner, loop) || !holds(owner, is_its_own) ? Severity::Note : Severity::Warning;
  }
  // Models, optimizers and the engines around them are made once and kept to the end.
  const auto is_singleton = [&](ObjectId id) {
    return heap[id].kind == ObjectKind::Module || heap[id].kind == ObjectKind::Optimizer ||
           heap[id].has(Trait::Parameter);
  };
  // So is a dataset, whose tensors lie on the host besides.
  if (holds(owner, is_singleton) || (object.type && heap[object.type].has(Trait::DatasetClass)))
    return Severity::Note;
  // What is made over and over holds the data that passes through, not buffers that it allocated.
  const auto is_data = [&](ObjectId id) {
    const ScopeId loop = repetition_of(object.born.scope);
    if (loop && !is_born_in(id, loop)) return false;
    if (has_graph(id)) return true;
    if (!is_heavy(id) || !heap[id].has(Trait::Computed) || heap[id].has(Trait::Tested)) return false;
    const ObjectSet inputs = reach(heap, {&id, 1}, [](const Edge& edge) { return !edge.is_reference(); });
    return std::ranges::any_of(inputs.objects(),
                               [&](ObjectId input) { return heap[input].has(Trait::Borrowed); });
  };
  return find_own(owner, is_data) || is_made_by_a_model(owner) ? Severity::Warning : Severity::Note;
}

ObjectId RuleContext::oldest_on(const Path& path, ObjectId start) const {
  for (const EdgeId id : path.edges) {
    if (heap[heap[id].to].born.time < heap[start].born.time) start = heap[id].to;
  }
  return start;
}

std::vector<const ProjectFact*> Project::all(FactKind kind) const {
  std::vector<const ProjectFact*> found;
  for (const ProjectFact& fact : facts) {
    if (fact.kind == kind) found.push_back(&fact);
  }
  return found;
}

Severity severity_in(const Code& code, Severity severity) {
  if (code.unit->role == Role::Test) return Severity::Note;
  const std::string_view name = code.function->qualified_name.text();
  // As the macros of pybind11 and torch name it. The lambdas that it binds run on every call.
  const bool sets_up = name.find("<lambda>") == std::string_view::npos &&
                       (name.starts_with("PyInit_") || name.starts_with("pybind11_init_") ||
                        name.starts_with("TORCH_LIBRARY_"));
  const bool runs_once = sets_up || name == "main" || name.starts_with("main::");
  return runs_once && severity < Severity::Error ? Severity::Note : severity;
}

}  // namespace torchleak
