#include "frontends/python/language.h"

#include <tree_sitter/parser.h>

#include <span>
#include <vector>

extern "C" const TSLanguage* tree_sitter_python();

namespace torchleak::python {
namespace {

// A generated grammar keeps most states as lists, which the parser searches at every step. A table for all of
// them takes 1.5 MB, and a tenth off the parse.
class UnpackedGrammar {
 public:
  explicit UnpackedGrammar(const TSLanguage& packed)
      : language_(packed),
        table_(packed.parse_table,
               packed.parse_table + (size_t{packed.large_state_count} * packed.symbol_count)) {
    table_.resize(size_t{packed.state_count} * packed.symbol_count);
    for (size_t state = packed.large_state_count; state < packed.state_count; ++state) {
      const uint16_t* next =
          packed.small_parse_table + packed.small_parse_table_map[state - packed.large_state_count];
      // Each group is an action, a count, and that many symbols.
      for (uint16_t groups = *next++; groups > 0; --groups, next += 2 + next[1]) {
        for (const uint16_t symbol : std::span(next + 2, next[1]))
          table_[(state * packed.symbol_count) + symbol] = next[0];
      }
    }
    language_.large_state_count = packed.state_count;
    language_.parse_table = table_.data();
  }

  const TSLanguage* language() const { return &language_; }

 private:
  TSLanguage language_;
  std::vector<uint16_t> table_;
};

}  // namespace

const TSLanguage* language() {
  // Never destroyed: a thread's parser may outlive it.
  static const auto& grammar = *new UnpackedGrammar(*tree_sitter_python());
  return grammar.language();
}

}  // namespace torchleak::python
