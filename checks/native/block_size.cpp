#include "checks/native/block_size.h"

#include <algorithm>

#include "analysis/native/spelling.h"
#include "core/among.h"

namespace torchleak {
namespace {

using ir::Op;

constexpr double kSmallBlockBytes = 1024;
constexpr double kUnknown = kSmallBlockBytes + 1;
constexpr double kUsualEntryBytes = 8;
constexpr double kUsualDevices = 8;
constexpr int kMostSteps = 6;

// A variable that only its declaration sets stands for that value.
ir::Operand value_of(const ir::Operand& operand, const ir::Function& function) {
  const auto is_parameter = operand.value.is_variable() && operand.value.index < function.parameters.size();
  if (!operand.value.is_variable() || is_parameter) return operand;
  std::vector<ir::Operand> stored;
  for (const ir::Instruction& instruction : function.instructions) {
    const auto operands = function.operands_of(instruction);
    if (operands.empty() || operands[0].value != operand.value) continue;
    if (instruction.op == Op::AddressOf) return operand;
    if (instruction.op == Op::Store) stored.push_back(operands[1]);
  }
  return stored.size() == 1 ? stored[0] : operand;
}

bool is_sizeof(const ir::Operand& operand, const Code& code) {
  const ir::Instruction* value = code.function->definition_of(operand.value);
  return value != nullptr && value->op == Op::Arithmetic && value->operand_count < 2 &&
         code.unit->source.slice(operand.range).starts_with("sizeof");
}

// As `num_gpus` and `deviceCount` do, and `gpu_bytes` does not.
bool counts_devices(std::string_view name, const LibraryNames& names) {
  const auto is_device = [&](std::string_view word) {
    if (word.ends_with('s')) word.remove_suffix(1);
    return std::ranges::count(names.device_words, word) > 0;
  };
  const auto is_count = [](std::string_view word) { return is_among(word, {"count", "n", "num"}); };
  const std::vector<std::string> words = native::words_of(name);
  return words.size() == 2 &&
         ((is_device(words[0]) && is_count(words[1])) || (is_count(words[0]) && is_device(words[1])));
}

struct Estimate {
  double bytes = 1;
  bool grows_with_devices = false;
};

// Every operator but a shift is taken to multiply, which errs on the large side.
void multiply(Estimate& estimate, const ir::Operand& written, const Code& code, const LibraryNames& names,
              int steps_left) {
  const ir::Operand factor = value_of(written, *code.function);
  const ir::Instruction* value = code.function->definition_of(factor.value);
  if (counts_devices(code.unit->source.slice(written.range), names)) {
    estimate = {estimate.bytes * kUsualDevices, true};
  } else if (is_sizeof(factor, code)) {
    estimate.bytes *= kUsualEntryBytes;
  } else if (value != nullptr && value->op == Op::Constant) {
    estimate.bytes *= std::max(1.0, std::stod(std::string(value->name.text())));
  } else if (value != nullptr && value->op == Op::Arithmetic && value->operand_count == 2 &&
             value->as<ir::Operator>() == ir::Operator::Sum && steps_left > 0) {
    for (const ir::Operand& part : code.function->operands_of(*value))
      multiply(estimate, part, code, names, steps_left - 1);
  } else {
    estimate.bytes *= kUnknown;
  }
}

Estimate host_size_of(const native::Acquisition& acquisition, const LibraryNames& names) {
  const Site& call = acquisition.calls.back();
  if (!is_among(native::last_part(call.instruction->name).text(), {"calloc", "malloc", "new", "new[]"}) ||
      acquisition.api->is_inferred || acquisition.is_in_loop || call.operands().empty())
    return {kUnknown};
  Estimate estimate;
  for (const ir::Operand& factor : call.operands()) multiply(estimate, factor, *call.code, names, kMostSteps);
  return estimate;
}

}  // namespace

bool is_small_host_block(const native::Acquisition& acquisition, const LibraryNames& names) {
  return host_size_of(acquisition, names).bytes <= kSmallBlockBytes;
}

bool is_table_of_devices(const native::Acquisition& acquisition, const LibraryNames& names) {
  return is_small_host_block(acquisition, names) && host_size_of(acquisition, names).grows_with_devices;
}

bool is_one_struct(const native::Acquisition& acquisition) {
  const Site& call = acquisition.calls.back();
  return call.operands().size() == 2 && acquisition.api->into == 0U &&
         is_sizeof(value_of(call.operands()[1], *call.code->function), *call.code);
}

bool is_one_number(const native::Acquisition& acquisition) {
  const Site& call = acquisition.calls.back();
  // `calloc` is also given a count.
  return acquisition.api->kind != native::ResourceKind::HostMemory &&
         std::ranges::any_of(call.operands(), [&](const ir::Operand& size) {
           return is_among(call.code->unit->source.slice(size.range),
                           {"sizeof(bool)", "sizeof(double)", "sizeof(float)", "sizeof(int)",
                            "sizeof(int64_t)", "sizeof(size_t)"});
         });
}

}  // namespace torchleak
