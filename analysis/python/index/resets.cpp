#include "analysis/python/index/resets.h"

#include <algorithm>

#include "analysis/python/index/index.h"
#include "analysis/python/index/resolver.h"
#include "analysis/python/words.h"

namespace torchleak {
namespace {

using ir::Op;

// A name that more files use is that of many things, so only the files that know the owner speak of this one.
constexpr size_t kMaxResetFiles = 32;

bool stores_none(const ir::Function& function, const ir::Instruction& store) {
  const ir::Instruction* value = function.definition_of(function.operands_of(store).back().value);
  return value != nullptr && value->op == Op::Constant && value->as<ir::Literal>() == ir::Literal::None;
}

bool unbinds_field(const ir::Function& function, const ir::Instruction& store) {
  return store.op == Op::StoreField && (store.operand_count == 1 || stores_none(function, store));
}

// The load of the field or global that `value` is, or is an element of. Follows local aliases.
const ir::Instruction* named_source(const ir::Function& function, const ir::Instruction* user,
                                    ir::Register value) {
  // An assignment further back is seldom the one that counts, and the search would be quadratic.
  constexpr ptrdiff_t kMaxDistance = 5000;
  const ir::Instruction* limit = user - std::min(kMaxDistance, user - function.instructions.data());
  while (true) {
    while (value.is_variable() && user > limit) {
      --user;
      if (user->result == value && user->operand_count == 1) value = function.operands_of(*user)[0].value;
    }
    user = function.definition_of(value);
    if (user == nullptr || user->op == Op::LoadField || user->op == Op::LoadGlobal) return user;
    if (user->op != Op::LoadItem && user->op != Op::Next && user->op != Op::Assign &&
        user->op != Op::CallMethod)
      return nullptr;
    value = function.operands_of(*user)[0].value;
  }
}

// As `def items(self): return self._items` does.
bool hands_out(const Code& code, Symbol field) {
  const ir::Function& function = *code.function;
  if (function.parameters.size() != 1 || function.name == field) return false;
  const auto load = std::ranges::find(function.instructions, Op::LoadField, &ir::Instruction::op);
  return function.instructions.end() - load > 1 && load->name == field && load[1].op == Op::Return &&
         class_of_receiver(code, function.operands_of(*load)[0].value) != nullptr;
}

bool has_no_key(const ir::Function& function, const ir::Instruction& call) {
  return call.operand_count == 1 || !function.operands_of(call)[1].keyword.empty();
}

bool shrinks(const ir::Function& function, const ir::Instruction& instruction, const Models& models) {
  if (instruction.op == Op::CallMethod) {
    const Api* api = models.method(instruction.name, Receiver::Container);
    // Without a key, `get` is a queue's.
    return api != nullptr && (api->effect == Effect::Clear || api->effect == Effect::Pop ||
                              (api->effect == Effect::Get && has_no_key(function, instruction)));
  }
  if (instruction.op != Op::StoreItem) return false;
  const ir::Instruction* key = function.definition_of(function.operands_of(instruction)[1].value);
  return instruction.operand_count == 2 ||
         (stores_none(function, instruction) && function.name != words::kInit) ||
         (key != nullptr && key->op == Op::Build && key->as<ir::Shape>() == ir::Shape::Slice);
}

class ResetFinder {
 public:
  ResetFinder(Index& index, const Code& owner) : index_(index), owner_(owner), resolver_(index) {}

  std::vector<Reset> find(Symbol name) {
    std::vector<Symbol> getters;
    for_each_function(name, [&](const Code& code) {
      add_resets(code, name);
      if (hands_out(code, name) && std::ranges::count(getters, code.function->name) == 0)
        getters.push_back(code.function->name);
    });
    for (const Symbol getter : getters)
      for_each_function(getter, [&](const Code& code) { add_resets(code, getter); });
    return std::move(resets_);
  }

 private:
  template <typename Visit>
  void for_each_function(Symbol name, Visit visit) {
    const Program& program = index_.program;
    const std::vector<uint32_t>& files = program.files_with(word_of(name.text()));
    for (const uint32_t file : files) {
      if (program.files()[file].role != Role::Test && (files.size() <= kMaxResetFiles || knows_owner(file)))
        std::ranges::for_each(program.codes_of(program.open(file).file), visit);
    }
  }

  // It defines the class or an ancestor, or names the class or the module.
  bool knows_owner(uint32_t file) {
    const bool is_class = owner_.parent != nullptr;
    const std::string_view name = is_class ? owner_.function->name.text() : owner_.package->name.text();
    return file == owner_.file ||
           index_.program.files()[file].words->has(word_of(name.substr(name.rfind('.') + 1))) ||
           (is_class && std::ranges::count(index_.lineage(owner_).classes, file, &Code::file) > 0);
  }

  void add_resets(const Code& code, Symbol name) {
    const ir::Function& function = *code.function;
    for (const ir::Instruction& it : function.instructions) {
      if ((it.op == Op::StoreField || it.op == Op::StoreGlobal) && it.name == name) {
        if (!sets_up(code, it)) resets_.push_back({&code, owner_of(code, it), unbinds_field(function, it)});
      } else if (const bool is_own = shrinks(function, it, index_.models);
                 is_own || shrinks_argument(code, it, name)) {
        const ir::Instruction* source =
            named_source(function, &it, function.operands_of(it)[is_own ? 0 : 1].value);
        if (source != nullptr && source->name == name)
          resets_.push_back({.code = &code,
                             .owner = owner_of(code, *source),
                             .takes_entry = is_own && it.operand_count > 1});
      }
    }
  }

  // As `heappop(self.items)` does.
  bool shrinks_argument(const Code& code, const ir::Instruction& call, Symbol name) {
    if ((call.op != Op::Call && call.op != Op::CallMethod) || call.operand_count < 2) return false;
    const auto operands = code.function->operands_of(call);
    const ir::Instruction* load = code.function->definition_of(operands[1].value);
    if (load == nullptr || load->name != name) return false;
    const Api* api = callee_of(resolver_, code, call).api;
    return api != nullptr && api->effect == Effect::Pop;
  }

  static bool sets_up(const Code& code, const ir::Instruction& store) {
    if (store.op == Op::StoreGlobal) return code.parent == nullptr;
    return code.function->name == words::kInit &&
           class_of_receiver(code, code.function->operands_of(store)[0].value) != nullptr;
  }

  Type owner_of(const Code& code, const ir::Instruction& access) {
    if (access.op == Op::LoadField || access.op == Op::StoreField) {
      const Type owner = resolver_.value(code, code.function->operands_of(access)[0].value);
      const bool is_the_projects = owner.kind == Type::Kind::Instance || owner.kind == Type::Kind::Class ||
                                   owner.kind == Type::Kind::Package;
      return is_the_projects ? owner : Type();
    }
    // An imported name may be emptied for the module that it came from.
    const Code& top = index_.program.nested(code, 0);
    const auto stores = top.bindings.find(access.name);
    const auto is_import = [&](const ir::Instruction* store) {
      const auto operands = top.function->operands_of(*store);
      const ir::Instruction* load =
          operands.empty() ? nullptr : top.function->definition_of(operands[0].value);
      return load != nullptr && load->op == Op::LoadField;
    };
    const bool is_own = access.op == Op::StoreGlobal ||
                        (stores != top.bindings.end() && std::ranges::none_of(stores->second, is_import));
    return is_own ? Type{.kind = Type::Kind::Package, .package = code.package} : Type();
  }

  Index& index_;
  const Code& owner_;
  Resolver resolver_;
  std::vector<Reset> resets_;
};

}  // namespace

std::vector<Reset> find_resets(Index& index, const Code& owner, Symbol name) {
  return ResetFinder(index, owner).find(name);
}

}  // namespace torchleak
