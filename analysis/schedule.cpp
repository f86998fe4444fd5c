#include "analysis/schedule.h"

#include "analysis/interpreter/interpret.h"
#include "analysis/words.h"
#include "core/parallel.h"

namespace torchleak {
namespace {

// Likely callers go before likely callees, which saves work but does not change the outcome much.
enum class Round : uint8_t { TopLevels, Unmentioned, Public, Private, Constructors, Nested, Never };

struct Sighting {
  const Code* callee = nullptr;
  CallerContext context;
  bool covers = false;
};

struct Callers {
  std::optional<CallerContext> context;
  std::vector<const Code*> covered_by;
};

bool is_private(const Code& code) { return code.function->name.text().starts_with('_'); }

bool is_nested(const Code& code) {
  return !code.is_method() && code.parent != nullptr && code.parent->parent != nullptr;
}

// A body that neither calls nor stores cannot leak.
bool can_retain(const Code& code) {
  return std::ranges::any_of(code.function->instructions, [](const ir::Instruction& instruction) {
    using enum ir::Op;
    const ir::Op op = instruction.op;
    return op == Call || op == CallMethod || op == StoreField || op == StoreItem || op == Closure ||
           op == Update;
  });
}

Round round_of(const Code& code, const Knowledge& knowledge) {
  const ir::Function& function = *code.function;
  const bool is_cached = code.definition != nullptr && code.is_method() && function.parameters.size() <= 2;
  if (function.kind == ir::FunctionKind::ClassBody) {
    const bool inherits = code.definition != nullptr && code.definition->operand_count > 0;
    return inherits && code.bindings.size() > 1 ? Round::Nested : Round::Never;
  }
  if (function.kind == ir::FunctionKind::Lambda || (!can_retain(code) && !is_cached)) {
    return Round::Never;
  }
  if (code.parent == nullptr) return Round::TopLevels;
  if (is_nested(code)) return Round::Nested;
  if (function.name == words::kInit) return Round::Constructors;
  if (is_private(code)) return Round::Private;
  const bool is_called =
      knowledge.names.is_mentioned(code) || knowledge.models.is_callback_name(function.name);
  return is_called ? Round::Public : Round::Unmentioned;
}

Sighting sighting_of(const Run& run, const Visit& visit) {
  const Timeline& timeline = run.timeline;
  Sighting sighting{.callee = visit.code, .context = {.repeats = false, .gradients = visit.gradients}};
  bool repeats_on_one_instance = false;
  for (ScopeId loop = timeline[visit.scope].loop; loop; loop = timeline[loop].loop) {
    if (timeline[loop].cadence == Cadence::Structure) continue;
    sighting.context.repeats = true;
    repeats_on_one_instance |=
        visit.receiver && !timeline.is_inside(run.heap[visit.receiver].born.scope, loop);
  }
  // What a public method does to its instance over many calls shows only on one that lasts.
  const bool needs_lasting_instance =
      visit.code->is_method() && !is_private(*visit.code) && run.entry.code->parent != nullptr;
  sighting.covers = visit.is_complete && (!needs_lasting_instance || repeats_on_one_instance);
  return sighting;
}

std::vector<Sighting> sightings_in(const Run& run) {
  std::vector<Sighting> sightings;
  const Role role = run.entry.code->unit->role;
  for (const Visit& visit : run.visits) {
    if (visit.code == run.entry.code || visit.code->unit->role != role ||
        run.timeline.enclosing(visit.scope, ScopeKind::Setup)) {
      continue;
    }
    sightings.push_back(sighting_of(run, visit));
  }
  return sightings;
}

class Scheduler {
 public:
  Scheduler(const Knowledge& knowledge, const Exploration& exploration)
      : knowledge_(knowledge), exploration_(exploration), callers_(knowledge.program.codes().size()) {}

  std::vector<const Code*> explore() {
    std::array<std::vector<const Code*>, static_cast<size_t>(Round::Never) + 1> rounds;
    for (const Code& code : knowledge_.program.codes()) {
      if (code.unit->role == Role::Test && !exploration_.wants_tests_of(*code.unit)) continue;
      rounds[static_cast<size_t>(round_of(code, knowledge_))].push_back(&code);
    }
    std::vector<Entry> done;
    for (const auto& round : std::span(rounds).first(rounds.size() - 1)) {
      std::vector<Entry> entries;
      for (const Code* code : round) {
        if (callers_[code->index].covered_by.empty()) entries.push_back({code, context_of(*code)});
      }
      run_all(entries);
      done.insert(done.end(), entries.begin(), entries.end());
    }
    return settle(done);
  }

 private:
  CallerContext context_of(const Code& code) const {
    return callers_[code.index].context.value_or(CallerContext{.repeats = code.unit->role != Role::Test});
  }

  void run_all(const std::vector<Entry>& entries) {
    std::vector<std::vector<Sighting>> seen(entries.size());
    parallel_for(entries.size(), exploration_.jobs, [&](size_t index) {
      const Run run = interpret(entries[index], knowledge_);
      seen[index] = sightings_in(run);
      exploration_.inspect(run);
    });
    for (size_t index = 0; index < entries.size(); ++index) {
      for (const Sighting& sighting : seen[index]) note(*entries[index].code, sighting);
    }
  }

  void note(const Code& entry, const Sighting& sighting) {
    Callers& callers = callers_[sighting.callee->index];
    const CallerContext before = callers.context.value_or(sighting.context);
    callers.context = {.repeats = before.repeats || sighting.context.repeats,
                       .gradients = before.gradients || sighting.context.gradients};
    if (sighting.covers && (callers.covered_by.empty() || callers.covered_by.back() != &entry)) {
      callers.covered_by.push_back(&entry);
    }
  }

  // Callers may have come to light after an entry ran.
  std::vector<const Code*> settle(const std::vector<Entry>& done) {
    std::vector<const Code*> kept;
    std::vector<Entry> outdated;
    for (const Entry& entry : done) {
      const auto supersedes = [&](const Code* caller) {
        return std::ranges::count(callers_[caller->index].covered_by, entry.code) == 0;
      };
      if (std::ranges::any_of(callers_[entry.code->index].covered_by, supersedes)) continue;
      kept.push_back(entry.code);
      if (context_of(*entry.code) != entry.context) outdated.push_back({entry.code, context_of(*entry.code)});
    }
    run_all(outdated);
    std::ranges::sort(kept, {}, &Code::index);
    return kept;
  }

  const Knowledge& knowledge_;
  const Exploration& exploration_;
  std::vector<Callers> callers_;
};

}  // namespace

std::vector<const Code*> explore(const Knowledge& knowledge, const Exploration& exploration) {
  return Scheduler(knowledge, exploration).explore();
}

}  // namespace torchleak
