#include "analysis/python/summaries/summaries.h"

#include "analysis/python/summaries/summarizer.h"
#include "analysis/python/words.h"

namespace torchleak {

// Finds the least fixed point for a function and the unsolved ones of its file that it calls.
class Summaries::Solver {
 public:
  Solver(Summaries& all, uint32_t file, size_t level) : all_(all), file_(file), level_(level) {}

  void solve(const Code& code) {
    ReadLog log;
    ReadLog::note_file(file_);
    nodes_[&code];
    update(code);
    while (!outdated_.empty()) {
      const Code* next = outdated_.back();
      outdated_.pop_back();
      update(*next);
    }
    const auto reads = std::make_shared<const Reads>(log.reads());
    for (auto& [solved, node] : nodes_)
      all_.slots_[*solved][level_].known = new Known{std::move(node.summary), reads};
  }

 private:
  // A callee is solved before its caller goes on, while the stack allows.
  static constexpr int kMaxDepth = 24;

  struct Node {
    Summary summary;
    std::vector<const Code*> callers;
  };

  void update(const Code& code) {
    const Summarizer::Lookup lookup = [&](const Code& callee) { return summary_for(code, callee); };
    ++depth_;
    const Summary fresh = Summarizer(code, all_.index_, level_ == 0, lookup).summarize();
    --depth_;
    Node& node = nodes_[&code];
    if (!node.summary.join(fresh)) return;
    for (const Code* caller : std::exchange(node.callers, {})) {
      if (std::ranges::count(outdated_, caller) == 0) outdated_.push_back(caller);
    }
  }

  const Summary* summary_for(const Code& caller, const Code& callee) {
    if (callee.file != file_) return level_ > 0 ? &all_.at_level(callee, level_ - 1) : nullptr;
    if (all_.slots_[callee][level_].known != nullptr) return &all_.at_level(callee, level_);
    if (nodes_.try_emplace(&callee).second) {
      if (depth_ < kMaxDepth) {
        update(callee);
      } else {
        outdated_.push_back(&callee);
      }
    }
    Node& node = nodes_[&callee];
    if (node.callers.empty() || node.callers.back() != &caller) node.callers.push_back(&caller);
    return &node.summary;
  }

  Summaries& all_;
  uint32_t file_;
  size_t level_;
  std::unordered_map<const Code*, Node> nodes_;
  std::vector<const Code*> outdated_;
  int depth_ = 0;
};

const Summary& Summaries::at_level(const Code& code, size_t level) {
  const Slot& slot = slots_[code][level];
  if (slot.known == nullptr) {
    const std::scoped_lock lock(locks_[code.file][level]);
    if (slot.known == nullptr) Solver(*this, code.file, level).solve(code);
  }
  const Known& known = *slot.known;
  ReadLog::note(*known.reads);
  return known.summary;
}

const Summary& Summaries::of(const Code& code, Horizon horizon) {
  ReadLog::note({horizon == Horizon::Program ? QuestionKind::FarSummary : QuestionKind::Summary, &code});
  return at_level(code, static_cast<size_t>(horizon));
}

Digest Summaries::digest_of_answer(const Question& question) {
  if (question.kind == QuestionKind::Summary) return of(*question.code, Horizon::Function).digest();
  if (question.kind == QuestionKind::FarSummary) return of(*question.code, Horizon::Program).digest();
  return index_.digest_of_answer(question);
}

// A script has a loop, or a call that is a statement of its own. Other top levels only define and
// register things.
Horizon horizon_for(const Code& entry) {
  if (entry.parent != nullptr) return Horizon::Function;
  const ir::Function& top = *entry.function;
  const auto starts_work = [&](const ir::Instruction& it) {
    if (it.op == ir::Op::LoadGlobal)
      return it.name == words::kModuleName && (&it)[1].op == ir::Op::Constant &&
             (&it)[1].name == words::kMain;
    return it.op == ir::Op::Next ||
           ((it.op == ir::Op::Call || it.op == ir::Op::CallMethod) && top.is_statement(it));
  };
  return std::ranges::any_of(top.instructions, starts_work) ? Horizon::Program : Horizon::Function;
}

}  // namespace torchleak
