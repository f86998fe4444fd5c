#include "app/output/release_advice.h"

#include <fmt/core.h>

#include <cctype>

#include "app/output/places.h"
#include "runner/peak/chain_parts.h"

namespace torchleak {
namespace {

using runner::Reason;

std::string when_text(const runner::ReleasePlace& place) {
  static constexpr std::array<std::string_view, 3> kPhrases{"after its last read, at", "after the loop at",
                                                            "before the backward pass at"};
  return fmt::format("{} {}", kPhrases.at(static_cast<size_t>(place.when)), shown_line(place.line));
}

std::string change_for(const runner::Unused& unused) {
  const auto& [reason, holder, release] = unused.retainer;
  const std::string after = shown_line(unused.last_used_at);
  const std::string_view root = runner::root_of(holder->chain.text);
  switch (reason) {
    case Reason::Gradient:
      return fmt::format(
          "These gradients are last read at {}. Set them to None there, as `zero_grad()` does.", after);
    case Reason::Context:
      return fmt::format(
          "`{}` keeps it after its last read at {}, for as long as the graph lives. Pass tensors to "
          "`save_for_backward`, and keep none on `ctx` or in a closure there.",
          runner::context_attribute(holder->chain.text), after);
    case Reason::UnusedGraph:
      return fmt::format(
          "No backward pass uses this graph. Run {} under `torch.no_grad()`, or keep only a `.detach()` of "
          "the result.",
          after);
    case Reason::RetainedGraph:
      return fmt::format(
          "The graph outlives its last backward pass, at {}. Release `{}` after that, or drop any "
          "`retain_graph` or `create_graph` from that call.",
          after, release);
    case Reason::View:
      return fmt::format("`{}` is a small view, which keeps the whole tensor. Keep a `.clone()` of it.",
                         unused.expression);
    case Reason::ReplacedStorage:
      return "A view keeps the old memory of a tensor whose `.data` was replaced. Keep that tensor itself, "
             "and take the view when it is needed.";
    case Reason::Exception:
      return fmt::format(
          "The traceback of the exception being handled keeps the variables of `{}`. Leave the `except` "
          "block before going on.",
          holder->chain.function);
    case Reason::Cycle:
      return fmt::format(
          "It is last read at {}, and then waits in a reference cycle for the garbage collector. Break the "
          "cycle, or call `gc.collect()` there.",
          after);
    default: break;
  }
  const std::string& target = release == holder->chain.text ? unused.expression : release;
  const std::string_view container = runner::container_of(target);
  const std::string when = when_text(unused.release_place);
  if (container != target || (unused.is_accumulating && holder->chain.text.starts_with(release + "[*]")))
    return fmt::format("Take each entry out of `{}` after its last read, at {}, or do not store it.",
                       container, after);
  return fmt::format("Release `{}` {}{}.", target, when,
                     target == root ? fmt::format(": `del {}`", root) : "");
}

}  // namespace

std::string advice_for(const runner::Unused& unused) {
  std::string text = change_for(unused);
  std::string others;
  for (const std::string& variable : unused.other_holders)
    others += fmt::format("{}`{}`", others.empty() ? "" : ", ", variable);
  const Reason reason = unused.retainer.reason;
  if (!others.empty() && (reason == Reason::Reference || reason == Reason::RetainedGraph))
    text += fmt::format(" It is also held through {}.", others);
  if (const uint32_t line = unused.release_place.later_mention; line != 0) {
    text.front() = static_cast<char>(std::tolower(text.front()));
    text = fmt::format(
        "Line {} uses `{}` later, but did not read its data in this run. If that line needs only something "
        "like its shape, save that first, and {}",
        line, unused.retainer.release, text);
  }
  return text + (unused.was_cut_short ? " The run was cut short, so check that nothing reads it later." : "");
}

}  // namespace torchleak
