// Computes one function's summary from its IR and the summaries of what it calls.
//
// It ignores the order of statements: a variable has whatever any assignment gives it.
#pragma once

#include "analysis/python/index/index.h"
#include "analysis/python/index/resolver.h"
#include "analysis/python/summaries/summary.h"

namespace torchleak {

class Summarizer {
 public:
  // Null for a function that is out of reach. The summary need last only until the next call.
  using Lookup = std::function<const Summary*(const Code&)>;

  // With `stays_in_file`, no other file is opened.
  Summarizer(const Code& code, Index& index, bool stays_in_file, const Lookup& summary_of);

  Summary summarize();

 private:
  struct Argument {
    Flow flow;
    Symbol keyword;
    bool is_spread = false;
    ir::Register value;
  };
  using Arguments = std::vector<Argument>;
  enum class Adds : bool { No, Yes };

  // summarizer.cpp
  void bind_parameters();
  void run_blocks();
  Flow evaluate(const ir::Instruction& instruction);
  Flow load_global(const ir::Instruction& load);
  Flow load_field(const ir::Instruction& load);
  Flow make_closure(const ir::Instruction& definition);
  bool names_a_closure(uint32_t cell) const;
  void assign(Flow& variable, Flow value);
  void linger(Flow value);
  void store(const ir::Instruction& instruction);
  bool enlarges(const ir::Instruction& made);
  bool is_a_class(ir::Register value);
  bool is_global(const ir::Instruction& store);
  void note_unbinding(const ir::Instruction& store);
  void keep(Flow holder, Flow value, Adds adds);
  Flow flow_of(ir::Register value) const;
  Flow with_contents(Flow value) const;
  Flow flow_of(const Type& type);
  bool is_receiver(ir::Register value) const;
  void use_receiver_field(Symbol name);
  void add_decorators();

  // summarizer_calls.cpp
  Flow call(const ir::Instruction& instruction);
  Flow call_method(const ir::Instruction& instruction, Arguments arguments);
  Flow call_resolved(const Type& callee, Flow receiver, Arguments arguments, bool is_own_receiver);
  Flow call_function(const Code& callee, const Arguments& arguments, bool is_own_receiver);
  void leave_open(Flow receiver, Symbol method);
  void resolve_open_calls(const Code& callee, std::vector<OpenCall> calls, const Arguments& arguments);
  Flow call_unknown(Flow callee, const Arguments& arguments);
  Flow call_library(const Api& api, const Arguments& arguments, bool is_sure);
  Flow call_container(const Api& api, const Arguments& arguments);
  void inherit_hook_work(Symbol method);
  bool moves_to_host(const ir::Instruction& call) const;
  void note_keeper(Symbol name);
  void note_addition(const ir::Instruction& call, Flow value);
  void inherit(const Summary& callee);
  void may_run(const Type& callable);

  const Code& code_;
  const ir::Function& function_;
  Index& index_;
  const Models& models_;
  const Lookup& summary_of_;
  bool stays_in_file_;
  Resolver resolver_;

  Summary summary_;
  std::vector<Flow> temporaries_;
  std::vector<Flow> variables_;
  std::vector<Flow> cells_;
  // All that is put into the objects that the function makes.
  Flow contents_;
  bool is_in_loop_ = false;
  // Something was added to a variable that may have been read already.
  bool has_grown_ = false;
};

// What a class's ancestors in libraries make of it.
bool inherits(const Lineage& lineage, Effect first, Effect last);

}  // namespace torchleak
