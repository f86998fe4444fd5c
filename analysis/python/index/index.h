// Answers what a class, a field or a call can be, anywhere in the project.
//
// Each answer is computed when it is first asked for, from the files that it needs, and remembered with what
// it read. None depends on how a name is spelled, or on the order of the questions.
#pragma once

#include "analysis/python/index/resets.h"
#include "analysis/python/index/uses.h"

namespace torchleak {

struct Lineage {
  // The class itself, and then its ancestors in the project, in look-up order.
  std::vector<const Code*> classes;
  // Its ancestors in libraries.
  std::vector<Type> libraries;

  bool has(const Code& ancestor) const { return std::ranges::count(classes, &ancestor) > 0; }
};

// The methods that one call may reach.
struct Targets {
  std::vector<const Code*> methods;
  // There are too many to list, and the list is empty.
  bool are_too_many = false;
};

// Safe from any thread. The codes that it takes and gives are open.
class Index {
 public:
  static constexpr size_t kMaxTargets = 16;

  Index(const Program& program, const Models& models) : program(program), models(models), slots_(program) {}

  const Program& program;
  const Models& models;

  // A class is given by its body.
  const Lineage& lineage(const Code& body);
  // The places in the class's own methods that assign to the field of their receiver.
  std::span<const Site> stores_to(const Code& body, Symbol field);
  // From those places in the class and its ancestors, and from annotations.
  const Type& field_type(const Code& body, Symbol field);
  // From the annotation, or else from what it returns.
  const Type& result_type(const Code& function);
  // In the class's descendants.
  const Targets& overrides(const Code& body, Symbol method);
  // In any class. These are what a call on an unknown receiver may reach.
  const Targets& methods_named(Symbol name);
  // `owner` is a class's body or a top level. The answer may include resets of other owners.
  const std::vector<Reset>& resets_of(const Code& owner, Symbol name);
  // Of any field of that name, whoever has it.
  const FieldUses& uses_of_field(Symbol name);
  // Whether the project calls the library's function of that dotted name.
  bool calls_library(Symbol name);
  // Whether another file of the project takes this global from the top level.
  bool is_imported(const Code& top, Symbol name);

  // It changes when the answer does. Summaries have their own.
  Digest digest_of_answer(const Question& question);

 private:
  template <typename Answer>
  class ByName {
   public:
    Memo<Answer>& operator[](Symbol name) {
      const std::scoped_lock lock(mutex_);
      return memos_[name];
    }

   private:
    std::mutex mutex_;
    std::unordered_map<Symbol, Memo<Answer>> memos_;
  };
  struct ClassSlot {
    Memo<std::vector<Type>> bases;
    Memo<Lineage> lineage;
    Memo<std::vector<const Code*>> subclasses;
    Memo<std::unordered_map<Symbol, std::vector<Site>>> stores;
    ByName<Type> field_types;
    ByName<Targets> overrides;
    ByName<std::vector<Reset>> resets;
    ByName<bool> imported;
  };
  struct Slot {
    Memo<Type> result_type;
    std::once_flag once;
    std::unique_ptr<ClassSlot> of_class;
  };

  ClassSlot& slot_of(const Code& body);
  const std::vector<Type>& bases(const Code& body);
  const std::vector<const Code*>& subclasses(const Code& body);
  Digest digest_of_code(const Code* code) const;
  Digest digest_of_type(const Type& type) const;

  PerFunction<Slot> slots_;
  ByName<Targets> methods_;
  ByName<FieldUses> field_uses_;
  ByName<bool> library_calls_;
};

}  // namespace torchleak
