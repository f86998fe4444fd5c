#include "analysis/python/holders/origins.h"

namespace torchleak {
namespace {

using ir::Op;

constexpr int kMaxCopies = 4;
constexpr size_t kMaxInputs = 400;

bool is_parameter(const Code& code, const Variable& variable) {
  return variable.owner == &code &&
         std::ranges::count(code.function->parameters, variable.name, &ir::Parameter::name) > 0;
}

// What the function assigns to the variable that `value` is.
std::vector<ir::Register> values_assigned(const Code& code, ir::Register value) {
  const Variable variable = variable_in(code, value);
  std::vector<ir::Register> values;
  for (const ir::Instruction& it : code.function->instructions) {
    const bool binds = value.is_variable() ? it.result == value : variable_of(code, it) == variable;
    if (binds && it.operand_count == 1) values.push_back(code.function->operands_of(it)[0].value);
  }
  return values;
}

bool is_a_name(const Code& code, ir::Register value) {
  return value.is_variable() || variable_in(code, value).owner != nullptr;
}

}  // namespace

Variable variable_in(const Code& code, ir::Register value) {
  if (value.is_variable()) return {&code, code.function->variables[value.index]};
  const ir::Instruction* load = code.function->definition_of(value);
  const bool is_load = load != nullptr && (load->op == Op::LoadGlobal || load->op == Op::LoadCell);
  return is_load ? variable_of(code, *load) : Variable();
}

Symbol spelled_name(const Code& code, ir::Register value) {
  const ir::Instruction* load = code.function->definition_of(value);
  return load != nullptr && load->op == Op::LoadField ? load->name : variable_in(code, value).name;
}

const ir::Instruction* maker_of(const Code& code, ir::Register value) {
  for (int copies = 0; copies < kMaxCopies; ++copies) {
    if (!is_a_name(code, value)) return code.function->definition_of(value);
    const std::vector<ir::Register> values = values_assigned(code, value);
    if (values.size() != 1 || is_parameter(code, variable_in(code, value))) return nullptr;
    value = values.front();
  }
  return nullptr;
}

ValueInputs inputs_of(const Code& code, ir::Register value,
                      const std::function<bool(const ir::Instruction&)>& passes) {
  const ir::Function& function = *code.function;
  ValueInputs inputs;
  std::vector<ir::Register> met{value};
  const auto meet = [&](ir::Register one) {
    if (one && std::ranges::count(met, one) == 0) met.push_back(one);
  };
  for (size_t next = 0; next < met.size() && next < kMaxInputs; ++next) {
    const ir::Register one = met[next];
    if (is_a_name(code, one)) {
      const Variable variable = variable_in(code, one);
      if (is_parameter(code, variable) &&
          !(code.is_method() && function.parameters[0].name == variable.name) &&
          std::ranges::count(inputs.parameters, variable.name) == 0)
        inputs.parameters.push_back(variable.name);
      std::ranges::for_each(values_assigned(code, one), meet);
    } else if (const ir::Instruction* maker = function.definition_of(one);
               maker != nullptr && passes(*maker)) {
      inputs.instructions.push_back(maker);
      for (const ir::Operand& operand : function.operands_of(*maker)) meet(operand.value);
    }
  }
  return inputs;
}

std::vector<const ir::Region*> regions_around(const Site& site) {
  const ir::Function& function = *site.code->function;
  const uint32_t index = site.index();
  const auto block = std::ranges::find_if(function.blocks, [&](const ir::Block& it) {
    return it.first_instruction <= index && index < it.end_instruction;
  });
  std::vector<const ir::Region*> regions;
  for (ir::RegionId id = block != function.blocks.end() ? block->region : ir::RegionId(); id;
       id = regions.back()->parent)
    regions.push_back(&function.regions[id.index()]);
  return regions;
}

const ir::Region* loop_around(const Site& site) {
  const std::vector<const ir::Region*> regions = regions_around(site);
  const auto loop = std::ranges::find(regions, ir::RegionKind::Loop, &ir::Region::kind);
  return loop != regions.end() ? *loop : nullptr;
}

}  // namespace torchleak
