#include "analysis/python/index/uses.h"

#include "analysis/python/index/index.h"
#include "analysis/python/index/resolver.h"
#include "analysis/python/words.h"

namespace torchleak {
namespace {

using ir::Op;

constexpr size_t kMaxUseFiles = 32;

void add_once(std::vector<Symbol>& names, Symbol name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

class FieldUseFinder {
 public:
  FieldUseFinder(Index& index, Symbol name) : resolver_(index), name_(name) {}

  FieldUses uses;

  void search(const Code& code) {
    const ir::Function& function = *code.function;
    for (const ir::Instruction& it : function.instructions) {
      // A text can name the field for `getattr`.
      if (it.name == name_ && it.op == Op::Constant) uses.is_read = true;
      if (it.name == name_ && it.op == Op::CallMethod) {
        ++uses.call_sites;
        add_call(function, it, words::kCall);
      }
      const auto operands = function.operands_of(it);
      for (size_t position = 0; position < operands.size(); ++position) {
        const ir::Instruction* load = function.definition_of(operands[position].value);
        if (load != nullptr && load->op == Op::LoadField && load->name == name_) add_use(code, it, position);
      }
    }
  }

 private:
  void add_call(const ir::Function& function, const ir::Instruction& call, Symbol method) {
    add_once(uses.methods, method);
    const auto assigns = [&](const ir::Instruction& it) {
      if (it.op != Op::StoreField || it.name != name_ || it.operand_count < 2) return false;
      const ir::Instruction* value = function.definition_of(function.operands_of(it)[1].value);
      return value != nullptr && value->op == Op::CallMethod;
    };
    if (std::none_of(&call, std::to_address(function.instructions.end()), assigns))
      add_once(uses.final_methods, method);
  }

  void add_use(const Code& code, const ir::Instruction& user, size_t position) {
    if (position == 0 && (user.op == Op::CallMethod || user.op == Op::StoreItem)) {
      add_call(*code.function, user, user.op == Op::CallMethod ? user.name : words::kSetItem);
      return;
    }
    uses.is_read = true;
    uses.is_passed_on |= user.op == Op::Build && user.as<ir::Shape>() <= ir::Shape::Dict;
    if (user.op == Op::Call || user.op == Op::CallMethod)
      uses.is_passed_on |= callee_of(resolver_, code, user).code != nullptr;
  }

  Resolver resolver_;
  Symbol name_;
};

}  // namespace

Digest FieldUses::digest() const {
  Digest sum = digest_of(is_read, is_passed_on, call_sites);
  for (const Symbol method : methods) sum += digest_of(method.text());
  for (const Symbol method : final_methods) sum += digest_of(true, method.text());
  return sum;
}

bool adds_to_a_container(Symbol method, const Models& models) {
  const Api* api = models.method(method, Receiver::Container);
  return method == words::kSetItem ||
         (api != nullptr && (api->effect == Effect::Append || api->effect == Effect::Extend));
}

FieldUses find_field_uses(Index& index, Symbol name) {
  const Program& program = index.program;
  const std::vector<uint32_t>& files = program.files_with(word_of(name.text()));
  if (files.size() > kMaxUseFiles) return {.is_read = true, .is_passed_on = true};
  FieldUseFinder finder(index, name);
  for (const uint32_t file : files) {
    if (program.files()[file].role == Role::Test) continue;
    const Code& top = program.open(file);
    finder.uses.is_read |= std::ranges::count(top.unit->ir.mentions, name, &ir::Mention::name) > 0;
    for (const Code& code : program.codes_of(file)) finder.search(code);
  }
  return std::move(finder.uses);
}

bool find_library_call(Index& index, Symbol dotted_name) {
  const Program& program = index.program;
  const std::string_view text = dotted_name.text();
  const Symbol last(text.substr(text.rfind('.') + 1));
  const Word library = word_of(text.substr(0, text.find('.')));
  Resolver resolver(index);
  const auto has_call = [&](const Code& code) {
    return std::ranges::any_of(code.function->instructions, [&](const ir::Instruction& it) {
      return (it.op == Op::Call || (it.op == Op::CallMethod && it.name == last)) &&
             callee_of(resolver, code, it).name == dotted_name;
    });
  };
  return std::ranges::any_of(program.files_with(library), [&](uint32_t file) {
    const ProgramFile& known = program.files()[file];
    return known.role != Role::Test && known.words->has(word_of(last.text())) &&
           std::ranges::any_of(program.codes_of(program.open(file).file), has_call);
  });
}

bool find_importer(Index& index, const Code& top, Symbol name) {
  const Program& program = index.program;
  const Package& module = program.package_of(top.file);
  const Word module_word = word_of(module.name.text().substr(module.name.text().rfind('.') + 1));
  Resolver resolver(index);
  const auto takes_it = [&](const Code& code) {
    const auto opens_module = [&](const ir::Instruction& import) {
      return resolver.result(code, import).package == &module;
    };
    return std::ranges::any_of(code.function->instructions, [&](const ir::Instruction& it) {
      if (it.name != name) return false;
      if (it.op == Op::LoadGlobal) return std::ranges::any_of(code.unit->ir.wildcard_imports, opens_module);
      return (it.op == Op::LoadField || it.op == Op::CallMethod) &&
             resolver.value(code, code.function->operands_of(it)[0].value).package == &module;
    });
  };
  return std::ranges::any_of(program.files_with(word_of(name.text())), [&](uint32_t file) {
    // A relative import need not spell the name of a package.
    return file != top.file && (module.is_folder || program.files()[file].words->has(module_word)) &&
           std::ranges::any_of(program.codes_of(program.open(file).file), takes_it);
  });
}

}  // namespace torchleak
