// What each IR instruction does.
#pragma once

#include "analysis/python/machine/control_flow.h"
#include "analysis/python/semantics/part.h"

namespace torchleak {

class Instructions final : SemanticsPart, public Language {
 public:
  using SemanticsPart::SemanticsPart;

  Value evaluate(const ir::Instruction& instruction, Inputs inputs) override;
  void assign(const ir::Instruction& instruction, const Value& value) override;
  bool defers(const ir::Instruction& instruction) override;
  std::optional<bool> truth(const Value& value) const override;
  Value element(const Value& iterables, uint8_t turn) override;

 private:
  bool is_lazy_import(const ir::Instruction& instruction) const;
};

}  // namespace torchleak
