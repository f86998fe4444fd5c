#include "app/advice/wording.h"

#include <fmt/core.h>

#include "analysis/python/words.h"
#include "app/advice/limits.h"
#include "app/output/places.h"
#include "runner/judge/phrases.h"

namespace torchleak {
namespace {

using runner::Shape;

std::string place_of(const Site& site) { return shown_line(runner::first_line_of(statement_of(site))); }

std::string quoted(const Site& site) {
  const Location statement = statement_of(site);
  return fmt::format("{} (`{}{}`)", place_of(site), site.instruction->op == ir::Op::Decorate ? "@" : "",
                     code_of(statement));
}

double entry_bytes(const Target& target) {
  double bytes = target.way->tensor ? target.way->tensor->shown_bytes : 0;
  if (target.inner.empty()) return bytes;
  double parts = 0;
  for (const runner::KeptTensor& part : target.way->parts) parts += part.shown_bytes;
  return std::max(bytes, parts);
}

// It puts an empty container in the place of an attribute, a global or an entry, after they have been set up.
bool is_a_reset(const Site& site) {
  const ir::Function& function = *site.code->function;
  const ir::Instruction* value = function.definition_of(site.operands().back().value);
  const bool sets_up = function.name == words::kInit || function.name == words::kPostInit ||
                       site.instruction->op == ir::Op::Assign || site.instruction->op == ir::Op::StoreCell;
  return may_repeat(site) && !sets_up && value != nullptr && value->op == ir::Op::Build &&
         value->operand_count == 0;
}

class Writer {
 public:
  Writer(const Subject& subject, const Diagnosis& diagnosis)
      : subject_(subject),
        target_(subject.target),
        diagnosis_(diagnosis),
        store_(diagnosis.stores.chosen.front()) {}

  // "train.py:9 (`kept.append(out)`) adds to `kept`."
  std::string opening() const {
    const std::vector<HolderUse>& stores = diagnosis_.stores.chosen;
    const bool are_certain = diagnosis_.stores.are_certain;
    // The library's code is not in sight, and the user's call is named with the advice.
    if (diagnosis_.keeper && diagnosis_.keeper->site == store_.site)
      return fmt::format("`{}` grows.", target_.name);
    std::string places;
    for (const HolderUse& store : stores) {
      if (!places.empty()) places += &store != &stores.back() ? ", " : are_certain ? " and " : " or ";
      places += quoted(store.site);
    }
    const bool is_plural = are_certain && stores.size() > 1;
    const std::string_view verb = !are_certain ? "may be what adds" : is_plural ? "add" : "adds";
    return fmt::format("{} {} {}to {}.{}{}", places, verb, diagnosis_.shape == Shape::Hooks ? "hooks " : "",
                       holder_name(), diagnosis_.has_changed ? " The file has changed since the run." : "",
                       subject_.process.trace->worker_of ? " Each worker fills a copy of its own." : "");
  }

  std::string change() const {
    switch (diagnosis_.shape) {
      case Shape::Graph: return for_graph();
      case Shape::View:
        return fmt::format(
                   "Each entry has a small view of a large tensor{}, and keeps all of that alive. Store a "
                   "`.clone()`.",
                   part_with(&runner::KeptTensor::is_oversized)) +
               for_the_rest();
      case Shape::Container: return for_container();
      case Shape::Accumulation: return for_accumulation();
      case Shape::Hooks:
        return "Register the hook once, outside the loop, or keep its handle and call `handle.remove()` when "
               "the hook has done its work.";
      case Shape::Cache: return for_cache();
      case Shape::Library: return for_library();
    }
    return "";
  }

 private:
  std::string holder_name() const {
    if (target_.links.empty()) return "a list that is still being made";
    return fmt::format("`{}`", diagnosis_.carrier.empty() ? target_.name : diagnosis_.carrier.text());
  }

  // ", in its `energy`"
  std::string part_with(bool runner::KeptTensor::* trait) const {
    std::string names;
    for (const runner::KeptTensor& part : target_.way->parts) {
      if (part.*trait && !part.name.empty() && !target_.inner.empty())
        names += fmt::format("{}`{}`", names.empty() ? ", in its " : " and ", part.name);
    }
    return names;
  }

  std::string for_graph() const {
    if (target_.links.empty() && !diagnosis_.uses.feeds_gradients)
      return "Each result keeps a whole graph. Run the statement under `torch.no_grad()`, or keep a "
             "`.detach()` of each." +
             for_the_rest();
    if (target_.entry == nullptr && !is_a_sum()) {
      return "It carries each step's graph into the next. Pass on a `.detach()` of it, or of each tensor in "
             "it, once the step is over. If nothing needs gradients there, run it under `torch.no_grad()`.";
    }
    const std::string kept = target_.entry != nullptr ? fmt::format("Each entry keeps a whole graph{}.",
                                                                    part_with(&runner::KeptTensor::has_graph))
                                                      : "Its graph includes those of all earlier steps.";
    if (diagnosis_.uses.feeds_gradients) {
      return kept + (target_.entry != nullptr ? " Gradients may flow through them, so after each backward "
                                                "pass, empty it, or replace the entries by their `.detach()`."
                                              : " Gradients may flow through it, so `.detach()` it, or start "
                                                "it afresh, after each backward pass.");
    }
    if (target_.entry == nullptr)
      return kept + " Call `.detach()` on each new tensor that goes into it, or `.item()` on a scalar.";
    return fmt::format("{} Store a `.detach()` of each tensor, or the `.item()` of a scalar.{}", kept,
                       for_the_rest());
  }

  bool is_a_sum() const {
    const ir::Instruction* maker =
        store_.site.code->function->definition_of(store_.site.operands().back().value);
    return store_.kind == UseKind::Adds ||
           (maker != nullptr && (maker->op == ir::Op::Update || maker->op == ir::Op::Arithmetic));
  }

  std::string for_the_rest() const {
    if (target_.entry == nullptr || !entries_are_large(target_)) return "";
    return fmt::format(" But even a detached entry takes {}. {}", runner::bytes_text(entry_bytes(target_)),
                       for_container());
  }

  std::string for_container() const {
    if (const std::optional<uint32_t> needed = entries_needed(diagnosis_.uses)) {
      if (*needed == 0)
        return "No code of this job reads the entries, so remove the statement, or clear them after each "
               "step.";
      return fmt::format("Only its last {} read, at {}, so drop the others.",
                         *needed == 1 ? "entry is" : fmt::format("{} entries are", *needed),
                         first_place({UseKind::ReadsTail}));
    }
    if (const std::string removal = first_place({UseKind::Removes}); !removal.empty())
      return fmt::format(
          "{} takes entries out, but fewer than were added in this run. See that it runs for every entry, or "
          "{}.{}",
          removal, bound(), origin_of_entries());
    for (const HolderUse& set : diagnosis_.uses.with({UseKind::Sets})) {
      if (set.is_sure && is_a_reset(set.site))
        return fmt::format(
            "{} starts it afresh, but too seldom in this run. See that it runs more often, or {}.",
            place_of(set.site), bound());
    }
    if (!diagnosis_.uses.is_complete)
      return fmt::format("Take entries out once they have been used, or {}.", bound());
    if (diagnosis_.uses.with({UseKind::Reads, UseKind::Escapes, UseKind::LooksUp, UseKind::ReadsTail})
            .empty())
      return fmt::format("Only its length is read, at {}, so keep a count in its place, or store `None`.",
                         first_place({UseKind::Counts}));
    if (target_.links.empty())
      return "Reduce each result to what is needed, or use each as it comes, from a generator.";
    const std::string read =
        first_place({UseKind::Reads, UseKind::Escapes, UseKind::LooksUp, UseKind::Counts});
    if (subject_.process.stretch && subject_.process.stretch->test.empty())
      return fmt::format(
          "It is read at {}. Reduce each result to what that needs before it is stored, or write it out.",
          read);
    return fmt::format(
        "It is read at {}, and nothing takes entries out. Store only what that needs, {}, or {}.", read,
        target_.entry->type == "dict" ? "`pop` each entry when its work is over"
                                      : "empty it once it has been read",
        bound());
  }

  // Entries often stay only when another caller, such as an evaluation, adds them.
  std::string origin_of_entries() const {
    const runner::Causes& causes = subject_.process.causes;
    if (causes.lines.empty() || &subject_.holder != &causes.holders.front()) return "";
    const runner::SourceLine& own = causes.lines.front().own_line();
    return own.line == 0 ? "" : fmt::format(" Most of what stays was computed at {}.", shown_line(own));
  }

  std::string bound() const {
    const std::string container = container_at(store_);
    if (container.empty() || (target_.entry->type != "list" && target_.entry->type != "dict"))
      return "give it a limit";
    if (target_.entry->type == "list")
      return fmt::format("keep the newest N with `del {}[:-N]` after the statement", container);
    return fmt::format(
        "keep the newest N with `if len({0}) > N: del {0}[next(iter({0}))]` after the statement", container);
  }

  std::string for_accumulation() const {
    if (!target_.way->tensor)
      return "Each value keeps the one before it. Keep only what the next step needs of it.";
    const std::string statement = code_of(statement_of(store_.site));
    const std::string name = statement.substr(0, statement.find_first_of(" =:"));
    return fmt::format(
        "The tensor gets larger each time. Keep only its last N rows, as with `{0} = {0}[-N:].clone()`, or "
        "keep a sum or a mean in its place.",
        name);
  }

  std::string for_cache() const {
    const std::string_view keys =
        "If its keys are tensors or other objects that never come again, it never gets a hit: key it by a "
        "value, or remove it.";
    // With a limit, the wrapper keeps its entries where Python sees no table.
    if (target_.entry == nullptr)
      return fmt::format("The cache was still filling. Lower its limit, if that many results do not fit. {}",
                         keys);
    if (store_.site.instruction->op == ir::Op::Decorate)
      return fmt::format(
          "The cache has no limit. Give it one that fits the keys in use, as "
          "`functools.lru_cache(maxsize={})` does. {}",
          limit_for(target_), keys);
    return fmt::format(
        "It is a cache that was still filling. If all its entries fit in memory, it is harmless, and a run "
        "of two epochs will show it level. Otherwise {}. {}",
        bound(), keys);
  }

  std::string for_library() const {
    if (const std::optional<KeeperSite>& call = diagnosis_.keeper)
      return fmt::format("Through {}, {} keeps {}: {}.", quoted(call->site), diagnosis_.package,
                         call->keeper->what, call->keeper->advice);
    std::string text = fmt::format("That code belongs to {}.", diagnosis_.package);
    if (target_.way->tensor && target_.way->tensor->has_graph)
      text += " The tensors keep their graphs, so give it a `.detach()` of each.";
    for (const HolderUse& reset : diagnosis_.uses.with({UseKind::Removes, UseKind::Sets})) {
      const Symbol method = reset.site.code->function->name;
      if (reset.is_sure && reset.site.code->is_method() && !method.text().starts_with('_') &&
          reset.site.code != store_.site.code)
        return fmt::format(
            "{} Its `{}()` lets go of the entries, at {}: see that it is called, or give it less to keep.",
            text, method.text(), place_of(reset.site));
    }
    return text + " Look for an option that makes it keep less, or give it less to keep.";
  }

  // The user's own come first.
  std::string first_place(std::initializer_list<UseKind> kinds) const {
    const std::vector<HolderUse> uses = diagnosis_.uses.with(kinds);
    if (uses.empty()) return "";
    return place_of(std::ranges::min(uses, {}, [&](const HolderUse& it) {
                      return std::tuple(!it.is_sure, !subject_.sources.is_own(*it.site.code),
                                        it.kind == UseKind::Counts);
                    }).site);
  }

  const Subject& subject_;
  const Target& target_;
  const Diagnosis& diagnosis_;
  const HolderUse& store_;
};

}  // namespace

bool entries_are_large(const Target& target) { return entry_bytes(target) >= runner::kLeastTensorRise; }

std::string advice_text(const Subject& subject, const Diagnosis& diagnosis) {
  const Writer writer(subject, diagnosis);
  return writer.opening() + " " + writer.change();
}

}  // namespace torchleak
