#include "analysis/python/index/index.h"

#include <algorithm>

#include "analysis/python/index/resolver.h"

namespace torchleak {
namespace {

constexpr size_t kMaxLineage = 32;
constexpr size_t kMaxDescendants = 64;

// The last definition of that name in a class's own body.
const Code* method_in(const Program& program, const Code& body, Symbol name) {
  const Code* last = nullptr;
  for (const ir::Instruction& it : body.function->instructions) {
    if (it.op == ir::Op::Closure && program.nested(body, it.index).function->name == name)
      last = &program.nested(body, it.index);
  }
  return last;
}

// Tests show how code can be used, not what it does, so they are left out.
std::vector<uint32_t> files_with(const Program& program, Symbol name, WordPlace place) {
  std::vector<uint32_t> files = program.files_with(word_of(name.text(), place));
  std::erase_if(files, [&](uint32_t file) { return program.files()[file].role == Role::Test; });
  return files;
}

Targets limited(std::vector<const Code*> methods) {
  return methods.size() > Index::kMaxTargets ? Targets{.are_too_many = true} : Targets{std::move(methods)};
}

}  // namespace

Index::ClassSlot& Index::slot_of(const Code& body) {
  Slot& slot = slots_[body];
  std::call_once(slot.once, [&] { slot.of_class = std::make_unique<ClassSlot>(); });
  return *slot.of_class;
}

const std::vector<Type>& Index::bases(const Code& body) {
  return slot_of(body).bases.get([&] {
    std::vector<Type> found;
    if (program.open(body).definition == nullptr) return found;
    Resolver resolver(*this);
    resolver.may_ask_lineage_ = false;
    for (const ir::Operand& base : body.parent->function->operands_of(*body.definition))
      found.push_back(resolver.value(*body.parent, base.value));
    return found;
  });
}

const Lineage& Index::lineage(const Code& body) {
  return slot_of(body).lineage.get([&] {
    Lineage found{.classes = {&body}};
    for (size_t next = 0; next < found.classes.size() && next < kMaxLineage; ++next) {
      auto place = static_cast<ptrdiff_t>(next);
      for (const Type& base : bases(*found.classes[next])) {
        if (base.kind != Type::Kind::Class) {
          found.libraries.push_back(base);
        } else if (!found.has(*base.code)) {
          found.classes.insert(found.classes.begin() + ++place, base.code);
        }
      }
    }
    return found;
  });
}

std::span<const Site> Index::stores_to(const Code& body, Symbol field) {
  const auto& stores = slot_of(body).stores.get([&] {
    std::unordered_map<Symbol, std::vector<Site>> found;
    // The functions inside a class follow it directly.
    for (const Code& code : program.codes_of(body.file).subspan(program.open(body).index + 1)) {
      if (!body.function->range.contains(code.function->range)) break;
      for (const ir::Instruction& it : code.function->instructions) {
        if (it.op == ir::Op::StoreField && it.operand_count == 2 &&
            class_of_receiver(code, code.function->operands_of(it)[0].value) == &body)
          found[it.name].push_back({&code, &it});
      }
    }
    return found;
  });
  const auto found = stores.find(field);
  return found != stores.end() ? std::span(found->second) : std::span<const Site>();
}

const Type& Index::field_type(const Code& body, Symbol field) {
  ReadLog::note({QuestionKind::FieldType, &body, field});
  return slot_of(body).field_types[field].get([&] {
    Resolver resolver(*this);
    resolver.may_ask_types_ = false;
    return resolver.field(body, field);
  });
}

const Type& Index::result_type(const Code& function) {
  ReadLog::note({QuestionKind::ResultType, &function});
  return slots_[function].result_type.get([&] {
    Resolver resolver(*this);
    resolver.may_ask_types_ = false;
    return resolver.returned(function);
  });
}

const std::vector<const Code*>& Index::subclasses(const Code& body) {
  return slot_of(body).subclasses.get([&] {
    std::vector<const Code*> found;
    const Symbol name = program.open(body).function->name;
    for (const uint32_t file : files_with(program, name, WordPlace::Base)) {
      for (const Code& code : program.codes_of(program.open(file).file)) {
        if (code.is_class() && std::ranges::count(bases(code), &body, &Type::code) > 0)
          found.push_back(&code);
      }
    }
    return found;
  });
}

const Targets& Index::overrides(const Code& body, Symbol method) {
  ReadLog::note({QuestionKind::Overrides, &body, method});
  return slot_of(body).overrides[method].get([&] {
    const std::vector<uint32_t> definers = files_with(program, method, WordPlace::Defined);
    std::vector<const Code*> methods;
    // With few definitions it is quicker to start from those.
    if (definers.size() <= kMaxTargets && !methods_named(method).are_too_many) {
      std::ranges::copy_if(methods_named(method).methods, std::back_inserter(methods), [&](const Code* code) {
        return code->parent != &body && lineage(*code->parent).has(body);
      });
      return Targets{methods};
    }
    std::vector<const Code*> family{&body};
    for (size_t next = 0; next < family.size(); ++next) {
      const Symbol name = program.open(*family[next]).function->name;
      if (family.size() > kMaxDescendants || files_with(program, name, WordPlace::Base).size() > kMaxTargets)
        return Targets{.are_too_many = true};
      for (const Code* heir : subclasses(*family[next])) {
        if (std::ranges::count(family, heir) > 0) continue;
        family.push_back(heir);
        if (const Code* own = method_in(program, *heir, method)) methods.push_back(own);
      }
    }
    return limited(std::move(methods));
  });
}

const Targets& Index::methods_named(Symbol name) {
  ReadLog::note({QuestionKind::Methods, nullptr, name});
  return methods_[name].get([&] {
    const std::vector<uint32_t> definers = files_with(program, name, WordPlace::Defined);
    if (definers.size() > kMaxTargets) return Targets{.are_too_many = true};
    std::vector<const Code*> methods;
    for (const uint32_t file : definers) {
      for (const Code& code : program.codes_of(program.open(file).file)) {
        if (code.function->name == name && code.is_method() && !code.is_class()) methods.push_back(&code);
      }
    }
    return limited(std::move(methods));
  });
}

const std::vector<Reset>& Index::resets_of(const Code& owner, Symbol name) {
  ReadLog::note({QuestionKind::Resets, &owner, name});
  return slot_of(owner).resets[name].get([&] { return find_resets(*this, program.open(owner), name); });
}

const FieldUses& Index::uses_of_field(Symbol name) {
  ReadLog::note({QuestionKind::FieldUses, nullptr, name});
  return field_uses_[name].get([&] { return find_field_uses(*this, name); });
}

bool Index::calls_library(Symbol name) {
  ReadLog::note({QuestionKind::LibraryCall, nullptr, name});
  return library_calls_[name].get([&] { return find_library_call(*this, name); });
}

bool Index::is_imported(const Code& top, Symbol name) {
  ReadLog::note({QuestionKind::Importers, &top, name});
  return slot_of(top).imported[name].get([&] { return find_importer(*this, top, name); });
}

Digest Index::digest_of_code(const Code* code) const {
  if (code == nullptr) return 0;
  const PlaceInPart place = program.outline(code->file).parts.place_of(code->index);
  return digest_of(program.digest_of_file(code->file), place.part, place.offset);
}

Digest Index::digest_of_type(const Type& type) const {
  return digest_of(type.kind, type.shape, type.has_options, digest_of_code(type.code),
                   type.package != nullptr ? type.package->place : 0, type.name.text());
}

Digest Index::digest_of_answer(const Question& question) {
  const auto& [kind, code, name] = question;
  if (kind == QuestionKind::FieldType) return digest_of_type(field_type(*code, name));
  if (kind == QuestionKind::ResultType) return digest_of_type(result_type(*code));
  if (kind == QuestionKind::FieldUses) return uses_of_field(name).digest();
  if (kind == QuestionKind::Importers) return digest_of(is_imported(*code, name));
  if (kind == QuestionKind::LibraryCall) return digest_of(calls_library(name));
  Digest digest = 0;
  if (kind == QuestionKind::Resets) {
    for (const auto& [resetter, owner, clears, takes_entry] : resets_of(*code, name)) {
      digest = digest_of(digest, digest_of_code(resetter), digest_of_type(owner), clears, takes_entry);
      // Whether a reset applies depends on what its owner inherits from.
      if (owner.code == nullptr) continue;
      for (const Code* ancestor : lineage(*owner.code).classes)
        digest = digest_of(digest, digest_of_code(ancestor));
    }
    return digest;
  }
  const Targets& targets = kind == QuestionKind::Overrides ? overrides(*code, name) : methods_named(name);
  for (const Code* method : targets.methods) digest = digest_of(digest, digest_of_code(method));
  return digest_of(digest, targets.are_too_many);
}

}  // namespace torchleak
