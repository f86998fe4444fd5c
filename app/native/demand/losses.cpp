// What has to be parsed before a survey's losses can be believed.
#include "app/native/demand/demand.h"

namespace torchleak {
namespace {

using ir::Op;
using native::last_part;
using native::owner_part;

// Of a field that more files name, such as `data`, only the methods and the evident releases are parsed.
constexpr size_t kMaxFilesForAField = 12;

}  // namespace

void NativeDemand::want_releases_of(std::string_view word) {
  want_mentions(word, [&](DefinitionId id) { return has_word(index_[id].released, word); });
}

void NativeDemand::want_users_of_field(const native::MemberKey& key, Symbol owner) {
  const std::string_view field = key.field.text();
  const std::string_view record = last_part(key.record.empty() ? owner : key.record).text();
  DefinitionIds users = index_.mentions_of({&field, 1});
  std::set<size_t> files;
  std::erase_if(users, [&](DefinitionId id) {
    return index_[id].kind != Definition::Kind::Function ||
           (index_.has_class(record) && !key.record.empty() && !sees(index_.file_of(id), record));
  });
  for (const DefinitionId id : users) files.insert(index_.file_of(id));
  want_all(users, [&](DefinitionId id) {
    return files.size() <= kMaxFilesForAField || (!record.empty() && index_[id].owner == record) ||
           has_word(index_[id].released, field);
  });
}

void NativeDemand::want_to_judge(const native::Loss& loss) {
  if (loss.acquisition.wrapped_at.code != nullptr) want_releases_of(models_.names().data_pointer.text());
  const ir::Function& entry = *loss.acquisition.calls.front().code->function;
  const Symbol owner = owner_part(entry.qualified_name);
  const std::string_view class_name = last_part(owner).text();
  // A caller that makes the object may be seen to call it twice.
  if (loss.way == native::Way::NextCall && native::has_this(entry))
    want_mentions(entry.name.text(), [&](DefinitionId id) { return has_word(index_[id].words, class_name); });
  const bool is_member = loss.way == native::Way::Member;
  // Any of these may hold the class's one instance.
  if (is_member) {
    want_mentions(class_name, [&](DefinitionId id) {
      return index_[id].kind == Definition::Kind::FileScope || has_word(index_[id].words, "static");
    });
  }
  for (const auto* keys : {&loss.keys, &loss.siblings}) {
    for (const native::MemberKey& key : *keys) want_users_of_field(key, is_member ? owner : Symbol());
  }
}

void NativeDemand::want_users_of_objects(const native::Survey& survey, const native::Program& program,
                                         const FileOf& file_of) {
  for (const Code& code : program.codes()) {
    const ir::Function& function = *code.function;
    if (!native::has_this(function)) continue;
    // Whoever calls a getter may release what it returns.
    if (program.summary_of(code).returned[0] && touches_an_open_field(function))
      want_releases_of(function.name.text());
    if (!is_at_stake(code, file_of)) continue;
    const Symbol owner = owner_part(function.qualified_name);
    if (survey.classes_to_close.contains(owner)) want_functions_with(last_part(owner).text());
    // What the constructor acquires is lost with an object that is never deleted.
    if (function.kind == ir::FunctionKind::Constructor && program.summary_of(code).acquired != nullptr)
      want_mentions(function.name.text(), [&](DefinitionId id) { return has_word(index_[id].words, "new"); });
  }
}

void NativeDemand::want_what_python_can_call(const native::Survey& survey, const FileOf& file_of) {
  for (const std::string& word : models_.names().capsule_words) {
    if (survey.has_bare_capsules)
      want_mentions(word, [&](DefinitionId id) { return !index_[id].released.empty(); });
  }
  for (const Code* binder : survey.binders_of_addresses) {
    for (const ir::Instruction& closure : binder->function->instructions) {
      if (closure.op == Op::Closure && !closure.name.empty()) want_callee(closure, file_of(*binder), {});
    }
  }
}

void NativeDemand::want_functions_with(std::string_view word) {
  want_mentions(word, [&](DefinitionId id) { return index_[id].kind == Definition::Kind::Function; });
}

void NativeDemand::add_needs_of(const native::Survey& survey, const native::Program& program,
                                const FileOf& file_of) {
  open_fields_.insert(survey.open_fields.begin(), survey.open_fields.end());
  const auto is_shown = [&](const Site& call) { return is_at_stake(*call.code, file_of); };
  for (const native::Loss& loss : survey.losses) {
    if (std::ranges::any_of(loss.acquisition.calls, is_shown)) want_to_judge(loss);
  }
  for (const auto& [addition, what] : survey.growing_tables)
    want_functions_with(
        last_part(native::name_behind(*addition.code->function, addition.operands()[0])).text());
  want_users_of_objects(survey, program, file_of);
  want_what_python_can_call(survey, file_of);
  add_needs_of(program, file_of);
}

}  // namespace torchleak
