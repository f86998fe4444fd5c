// Records what each answer was computed from. The cache's dependencies all come from here.
#pragma once

#include <atomic>
#include <vector>

#include "analysis/code.h"
#include "analysis/python/index/word_set.h"

namespace torchleak {

// An answer stands while these files, and those that have these words, are unchanged.
struct Reads {
  std::vector<uint32_t> files;
  std::vector<Word> words;
};

enum class QuestionKind : uint8_t {
  Summary,
  FarSummary,
  FieldType,
  ResultType,
  Overrides,
  Methods,
  Resets,
  FieldUses,
  LibraryCall,
  Importers
};

// Something that a run asked about code which it did not enter. When that code changes, the question is asked
// again, and the run stands if the answer is the same.
struct Question {
  QuestionKind kind = QuestionKind::Summary;
  const Code* code = nullptr;
  Symbol name;

  bool operator==(const Question&) const = default;
};

// While it lives, it takes note of what its thread reads. Only the innermost one does.
class ReadLog {
 public:
  ReadLog();
  ReadLog(const ReadLog&) = delete;
  ReadLog& operator=(const ReadLog&) = delete;
  ~ReadLog();

  static void note_file(uint32_t file);
  static void note(Word word);
  static void note(const Question& question);
  // `reads` must outlive the log.
  static void note(const Reads& reads);

  // Each item once.
  Reads reads();
  std::vector<Question> questions();

 private:
  ReadLog* outer_;
  Reads own_;
  std::vector<const Reads*> of_answers_;
  std::vector<Question> questions_;
};

// An answer that is computed when it is first asked for. Threads may race to compute it, and must agree.
template <typename Answer>
class Memo {
 public:
  Memo() = default;
  Memo(const Memo&) = delete;
  Memo& operator=(const Memo&) = delete;
  ~Memo() { delete known_.load(); }

  template <typename Compute>
  const Answer& get(Compute compute) {
    const Known* known = known_.load();
    if (known == nullptr) {
      ReadLog log;
      const auto* fresh = new Known{compute(), log.reads()};
      if (known_.compare_exchange_strong(known, fresh)) {
        known = fresh;
      } else {
        delete fresh;
      }
    }
    ReadLog::note(known->reads);
    return known->answer;
  }

 private:
  struct Known {
    Answer answer;
    Reads reads;
  };
  std::atomic<const Known*> known_ = nullptr;
};

}  // namespace torchleak
