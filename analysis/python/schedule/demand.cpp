#include "analysis/python/schedule/demand.h"

#include "analysis/python/index/resolver.h"
#include "analysis/python/words.h"
#include "core/parallel.h"

namespace torchleak {
namespace {

using ir::Op;

// The top-level function, method or class body that the code is, or lies in.
const Code& definition_around(const Code& code) {
  const Code* found = &code;
  for (const Code* outer = code.parent; outer != nullptr && outer->parent != nullptr; outer = outer->parent) {
    if (!outer->is_class()) found = outer;
  }
  return *found;
}

// The codes inside one follow it directly.
std::span<const Code> with_nested(const Program& program, const Code& code) {
  const std::span<const Code> rest = program.codes_of(code.file).subspan(code.index);
  const auto is_outside = [&](const Code& next) { return next.parent->index < code.index; };
  return {rest.begin(), std::find_if(rest.begin() + 1, rest.end(), is_outside)};
}

bool is_annotated_with(const ir::Function& function, Symbol name) {
  const auto names_it = [&](const ir::TypeName& type) { return !type.empty() && type.back() == name; };
  return names_it(function.return_type) ||
         std::ranges::any_of(function.parameters, names_it, &ir::Parameter::type) ||
         std::ranges::any_of(function.annotations, names_it, &ir::Annotation::type);
}

bool sets_a_field(const Code& method) {
  return std::ranges::any_of(method.function->instructions, [&](const ir::Instruction& it) {
    return it.op == Op::StoreField &&
           class_of_receiver(method, method.function->operands_of(it)[0].value) != nullptr;
  });
}

// What a caller gives it may be kept or put into a cycle, so callers at any distance can bring out a leak.
bool keeps_an_argument(const Code& function, const Summary& summary) {
  const Sources arguments = sources::kParameters & ~(function.is_method() ? sources::parameter(0) : 0);
  // As in `self.all = cat([self.all, new])`, what is stored may reach its holder or the holder's old value.
  const bool feeds_back = (summary.stored & summary.changed & sources::kParameters) != 0 &&
                          function.function->name != words::kInit;
  const Sources kept = summary.collected | (feeds_back ? summary.stored : 0) | summary.pinned |
                       (summary.does(Action::Pins) ? summary.changed : 0);
  return (kept & arguments) != 0;
}

// A caller can add to what its own run shows, or can keep what it makes.
bool depends_on_callers(const Code& function, const Summary& summary) {
  using namespace sources;
  const bool makes_a_holder = (summary.returned.holds & kFresh) != 0 && summary.does(Action::Collects);
  return keeps_an_argument(function, summary) || summary.can_leak() || summary.does(Action::Pins) ||
         makes_a_holder || summary.returned.graph != 0 || (summary.returned.holds & kTorch) != 0;
}

std::string_view last_part(std::string_view dotted) { return dotted.substr(dotted.rfind('.') + 1); }

}  // namespace

Demand::Demand(const Knowledge& knowledge, const ScheduleOptions& options)
    : knowledge_(knowledge), program_(knowledge.program), options_(options) {
  std::vector<uint32_t> named;
  bool are_all_named = true;
  for (uint32_t file = 0; file < program_.files().size(); ++file) {
    if (options.is_named(file)) named.push_back(file);
    are_all_named &= options.is_named(file) || program_.files()[file].role == Role::Test;
  }
  if (are_all_named) {
    add_everything();
    return;
  }
  for (const uint32_t file : named) {
    for (const Code& code : program_.codes_of(file)) add_function(code);
    // Nothing but other tests uses a test.
    if (program_.files()[file].role == Role::Test) continue;
    const Code& top = program_.open(file);
    for (const Code& code : program_.codes_of(file).subspan(1)) add_user(code, kDistance);
    for (const auto& [name, stores] : top.bindings) {
      const auto operands = top.function->operands_of(*stores.back());
      const ir::Instruction* value =
          operands.empty() ? nullptr : top.function->definition_of(operands[0].value);
      if (value != nullptr &&
          (value->op == Op::Call || value->op == Op::CallMethod || value->op == Op::Build))
        seek({file, name, nullptr, 1});
    }
  }
  find_users();
}

void Demand::add_everything() {
  if (std::exchange(is_everything_, true)) return;
  std::vector<uint32_t> files;
  for (uint32_t file = 0; file < program_.files().size(); ++file) {
    if (options_.is_named(file) || program_.files()[file].role != Role::Test) files.push_back(file);
  }
  parallel_for(files.size(), options_.jobs, [&](size_t next) { program_.outline(files[next]); });
  functions_.clear();
  for (const uint32_t file : files) {
    for (const Code& code : program_.codes_of(file)) functions_.push_back(&code);
  }
}

void Demand::add_users_of(const Code& code) {
  if (is_everything_ || code.parent == nullptr || program_.files()[code.file].role == Role::Test) return;
  const Code& user = definition_around(program_.open(code));
  add_user(user, kDistance);
  seek_callers(user, kDistance);
  find_users();
}

void Demand::add_function(const Code& code) {
  if (added_.insert(&code).second) functions_.push_back(&code);
}

void Demand::add_user(const Code& code, int distance_left) {
  const Code& user = definition_around(code);
  const auto [known, is_new] = users_.try_emplace(&user, distance_left);
  if (!is_new && known->second >= distance_left) return;
  known->second = distance_left;
  for (const Code& inner : with_nested(program_, user)) add_function(inner);
  if (user.is_class()) {
    // Its methods can reach the name through a field or a base.
    for (const Code& member : with_nested(program_, user)) {
      if (member.parent == &user) add_user(member, distance_left);
    }
    return;
  }
  if (user.is_method() && sets_a_field(user))
    std::ranges::for_each(with_nested(program_, *user.parent), std::bind_front(&Demand::add_function, this));
  const Summary& summary = knowledge_.summaries.of(user, Horizon::Function);
  const bool is_named = options_.is_named(user.file);
  const bool leads_further =
      keeps_an_argument(user, summary) ||
      (is_named ? depends_on_callers(user, summary) : (summary.returned.graph & sources::kOutput) != 0);
  // Callers in its own file cost little, and may be the ones that know what the values are.
  seek_callers(user, leads_further ? distance_left : 0);
}

void Demand::seek_callers(const Code& function, int distance_left) {
  if (!function.is_method() || function.is_class()) {
    seek({function.file, function.function->name, nullptr, distance_left});
    return;
  }
  // Without its class in sight, a call reaches a method only for the sake of a tracked value.
  const Summary& summary = knowledge_.summaries.of(function, Horizon::Function);
  const bool is_sought_by_name = keeps_an_argument(function, summary) || summary.does(Action::Notable);
  seek({function.file, function.function->name, function.parent, is_sought_by_name ? distance_left : 0});
  seek({function.file, function.parent->function->name, nullptr, distance_left});
}

// What the statement defines or binds leads to the name as well.
void Demand::add_top_level_user(const Code& top, const ir::Instruction& use, const Name& name) {
  const int distance_left = distance_left_at(top, name);
  const ir::Function& function = *top.function;
  const auto* const end = function.instructions.data() + function.instructions.size();
  const ir::Instruction* source =
      use.op == Op::LoadField ? function.definition_of(function.operands_of(use)[0].value) : nullptr;
  const bool is_import = source != nullptr && source->op == Op::Import;
  if (!is_import) add_function(top);
  const ir::Statement* statement = function.statement_at(use.range);
  for (const ir::Instruction* next = &use;
       statement != nullptr && next != end && statement->range.contains(next->range); ++next) {
    if (next->op == Op::Closure || next->op == Op::Class)
      add_user(program_.nested(top, next->index), distance_left);
    if (next->op != Op::StoreGlobal) continue;
    seek({top.file, next->name, nullptr, is_import ? name.distance_left : distance_left, is_import});
    break;
  }
}

int Demand::distance_left_at(const Code& user, const Name& name) {
  const bool is_elsewhere = user.file != name.file || name.is_imported;
  return std::max(0, name.distance_left - (is_elsewhere ? 1 : 0));
}

void Demand::seek(const Name& name) {
  const auto [known, is_new] =
      names_.try_emplace({name.file, name.name.hash(), name.owner}, name.distance_left);
  if (!is_new && known->second >= name.distance_left) return;
  known->second = name.distance_left;
  unsought_.push_back(name);
}

void Demand::find_users() {
  while (!unsought_.empty()) {
    const std::vector<Name> names = std::exchange(unsought_, {});
    std::vector<std::vector<uint32_t>> files;
    std::set<uint32_t> distinct;
    for (const Name& name : names) {
      files.push_back(files_that_may_use(name));
      distinct.insert(files.back().begin(), files.back().end());
    }
    const std::vector<uint32_t> opened(distinct.begin(), distinct.end());
    parallel_for(opened.size(), options_.jobs, [&](size_t next) {
      options_.progress("finding callers", next, opened.size());
      program_.open(opened[next]);
    });
    for (size_t index = 0; index < names.size(); ++index) {
      for (const uint32_t file : files[index]) find_uses_in(file, names[index]);
    }
  }
}

std::vector<uint32_t> Demand::files_that_may_use(const Name& name) const {
  std::vector<uint32_t> files{name.file};
  if (name.distance_left == 0 || (name.is_method() && knowledge_.index.methods_named(name.name).are_too_many))
    return files;
  const Package& package = program_.package_of(name.file);
  const std::string_view path = program_.files()[name.file].path.text();
  const Word module = word_of(last_part(package.name.text()));
  const auto may_import = [&](const ProgramFile& other) {
    // `from . import name`
    const bool is_inside =
        package.is_folder && other.path.text().starts_with(path.substr(0, path.rfind('/') + 1));
    return name.is_method() || is_inside || other.words->has(module);
  };
  const auto add = [&](Word word) {
    std::ranges::copy_if(program_.files_with(word), std::back_inserter(files), [&](uint32_t file) {
      return file != name.file && program_.files()[file].role != Role::Test &&
             may_import(program_.files()[file]);
    });
  };
  add(word_of(name.name.text(), name.is_method() ? WordPlace::Called : WordPlace::Anywhere));
  if (!name.is_method()) add(word_of(kWildcardWord));
  return files;
}

bool Demand::is_use(const Code& code, const ir::Instruction& instruction, const Name& name) const {
  if (instruction.op == Op::LoadGlobal || instruction.op == Op::LoadMember) return code.file == name.file;
  if (instruction.op != Op::LoadField && instruction.op != Op::CallMethod) return false;
  const ir::Register receiver = code.function->operands_of(instruction)[0].value;
  const Type owner = Resolver(knowledge_.index, code.file).value(code, receiver);
  if (!name.is_method()) return owner.package == &program_.package_of(name.file);
  // Any other receiver may have several types, of which the index knows one.
  const Code* own_class = class_of_receiver(code, receiver);
  return own_class != nullptr ? may_have_method(*own_class, name)
                              : owner.kind != Type::Kind::Package && owner.kind != Type::Kind::Library;
}

bool Demand::may_have_method(const Code& body, const Name& name) const {
  const Lineage& lineage = knowledge_.index.lineage(body);
  if (lineage.has(*name.owner) || knowledge_.index.lineage(*name.owner).has(body)) return true;
  // Without a method of its own, it may be a mixin that is used beside the owner.
  return std::ranges::none_of(lineage.classes,
                              [&](const Code* ancestor) { return ancestor->bindings.contains(name.name); });
}

void Demand::find_uses_in(uint32_t file, const Name& name) {
  const Code& top = program_.open(file);
  for (const ir::Instruction& import : top.unit->ir.wildcard_imports) {
    if (!name.is_method() && program_.imported(top, import, false) == &program_.package_of(name.file))
      seek({file, name.name, nullptr, name.distance_left, true});
  }
  for (const Code& code : program_.codes_of(file)) {
    const auto uses_it = [&](const ir::Instruction& it) {
      return it.name == name.name && is_use(code, it, name);
    };
    if (code.parent == nullptr) {
      for (const ir::Instruction& it : code.function->instructions) {
        if (uses_it(it)) add_top_level_user(code, it, name);
      }
    } else if (std::ranges::any_of(code.function->instructions, uses_it) ||
               (!name.is_method() && is_annotated_with(*code.function, name.name))) {
      add_user(code, distance_left_at(code, name));
    }
  }
}

}  // namespace torchleak
