// Follows the paths through one native function and its callees. Each explore_*.cpp implements one section.
//
// Paths are joined only when they hold the same resources in the same places, so the conditions that decide
// whether there is something to release are never lost.
#pragma once

#include "analysis/native/state.h"
#include "analysis/native/survey.h"

namespace torchleak::native {

namespace limits {

// In instructions. Past the first, calls are no longer followed; past the second, the entry is given up.
inline constexpr uint32_t kCallSteps = 40'000;
inline constexpr uint32_t kEntrySteps = 200'000;
inline constexpr size_t kCallDepth = 8;
inline constexpr size_t kStatesPerBlock = 24;
inline constexpr size_t kRepeatedLoopDepth = 2;
inline constexpr size_t kSmallFunction = 48;

}  // namespace limits

class Explorer {
 public:
  Explorer(const Program& program, const torchleak::Models& models) : program_(program), models_(models) {}

  // explore_entry.cpp
  Survey explore(const Code& entry);
  const std::set<const Code*>& followed() const { return followed_; }

 private:
  using Terms = std::vector<Term>;
  using States = std::vector<State>;

  // A loop is taken to run once or twice, so that one that acquires and one that releases always match.
  enum class Pass : uint8_t { First, Second, Exit };

  struct Exit {
    State state;
    Site site;
    bool throws = false;
    // What the entry's variables held, by index.
    std::vector<std::pair<size_t, Targets>> variables;
    // The resources that a constructor which throws had put into members, with those.
    std::map<CellId, Symbol> half_built;
  };

  struct Frame {
    const Code* code = nullptr;
    CellId cell;
    // The frame's cell, or that of the current pass of a loop in it.
    CellId context;
    Site site;
    std::vector<States> pending;
    // For each temporary, the instruction that reads it last.
    std::vector<const ir::Instruction*> last_uses;
    Pass pass = Pass::First;
    size_t loop_depth = 0;
    std::vector<Exit> exits;
  };

  // What a call leads to. The result of each state that returns is in `result_`.
  struct Outcome {
    States returned;
    States thrown;
  };

  struct Resource {
    Acquisition acquisition;
    CellId stream;
    // Where the entry releases it, or calls what does.
    Site released_at;
    bool was_released_in_loop = false;
    // How deep the call was that last put it into a field.
    size_t stored_by = 0;
    // The frames that were open when it was acquired.
    Targets frames;
  };

  // explore_entry.cpp
  std::vector<Exit> run_entry(const Code& entry, State state, int64_t round);
  void judge(const std::vector<Exit>& exits);
  bool is_at_the_end(const Exit& exit) const;
  bool repeats_a_failed_call(CellId resource, const Exit& exit) const;
  bool reports_a_failure(CellId resource, const Exit& exit, const std::vector<Exit>& exits);
  void describe_circumstances(Loss& loss, CellId resource, const Exit& exit,
                              const std::vector<Exit>& exits) const;
  void record_plainest(std::vector<Loss> losses);
  void judge_next_call(const Code& entry, const std::vector<Exit>& exits);
  std::vector<CellId> lost_in(const State& state) const;
  void name_holder(Loss& loss, const Exit& exit, CellId subject) const;
  void note_saved_outputs(const Exit& exit);
  bool has_release_in_sight(const Api& acquire) const;
  bool is_same_acquisition(CellId first, CellId second) const;

  // explore_members.cpp
  void note_members(const Exit& exit);
  std::vector<CellId> places_holding(const State& state, CellId subject) const;
  void note_fields(const Exit& exit);
  void note_bare_address(const Exit& exit);
  void drop_repeated_losses();
  void note_releases_not_reached();
  void drop_half_built_object(Exit& exit) const;
  void note_store(State& state, CellId place, const Targets& value);
  void note_use_of_members(const State& state, const Targets& values, MemberUse use = {});

  // explore_control.cpp
  std::vector<Exit> run_function(const Code& code, const Terms& arguments, State state, CellId cell);
  void run_blocks(uint32_t first, uint32_t end, ir::RegionId within);
  void run_loop(ir::RegionId id);
  void run_block(const ir::Block& block, States states);
  void end_block(const ir::Block& block, const ir::Instruction* last, State state);
  void branch(const ir::Block& block, const ir::Instruction& instruction, const Targets& test, State state);
  void raise(const ir::Block& block, State state);
  void add_state(States& states, State state, int64_t place);
  States run_cleanups(State state, Range scope);
  void close_frame(State& state, CellId frame) const;
  Frame& frame() { return *stack_.back(); }

  // explore_values.cpp
  Terms take_operands(State& state, const ir::Instruction& instruction);
  Term evaluate(State& state, const ir::Instruction& instruction, const Terms& inputs);
  Term arithmetic(State& state, const ir::Instruction& instruction, const Terms& inputs);
  Term compare(State& state, const ir::Instruction& instruction, const Terms& inputs);
  Term make_closure(State& state, const ir::Instruction& instruction, const Terms& inputs);
  Term fields_of(const State& state, const Term& objects, Symbol name);
  Term elements_of(const State& state, const Term& container);
  Targets value_of(const State& state, const Term& term);
  Targets place_of(State& state, const Term& term, int64_t index);
  CellId variable(CellId frame, uint32_t index) {
    return cells_.intern({.kind = CellKind::Variable, .parent = frame, .number = index});
  }
  CellId fresh(CellKind kind, int64_t index = 0);
  void write(State& state, const Targets& places, Targets value);
  CellId copy_of_struct(State& state, CellId value);
  void expose(State& state, const Targets& values);
  bool holds_a_resource(const State& state, const Targets& values) const;

  // explore_calls.cpp
  Outcome call(State state, const ir::Instruction& instruction, Terms inputs);
  Outcome call_value(State state, const Targets& callable, Terms inputs);
  Outcome call_code(State state, const Code& code, const Terms& arguments);
  bool is_worth_following(const State& state, const Code& code, const Terms& arguments);
  Targets call_unknown(State& state, const Terms& inputs, std::span<const ir::Operand> operands);
  Targets call_harmless(State& state, const Terms& inputs, std::span<const ir::Operand> operands);
  Outcome returning(State state, Targets result);

  // explore_library.cpp
  Outcome call_library(State state, const Api& api, const Terms& inputs,
                       std::span<const ir::Operand> operands);
  Targets take_over(State& state, const Api& api, const Terms& inputs);
  bool lacks_an_argument(const State& state);
  CellId add_resource(const Api& api, int64_t index = 0);
  Targets acquire(State& state, const Api& api, const Terms& inputs, std::span<const ir::Operand> operands);
  bool only_uses(const State& state, const ir::Instruction& call, const Terms& inputs);
  void release(State& state, const Api& api, const Terms& inputs);
  void register_hook(const State& state, const Terms& inputs);
  std::optional<Targets> tensor_operation(const State& state, const ir::Instruction& instruction,
                                          const Terms& inputs);

  // explore_owners.cpp
  Outcome wrap(State state, const Terms& inputs, std::span<const ir::Operand> operands);
  void encapsulate(State& state, const Terms& inputs, std::span<const ir::Operand> operands);
  void note_wrapped(const State& state, const Targets& data, bool is_in_capsule);
  Outcome reallocate(State state, const Api& api, const Terms& inputs);
  Targets disown(State& state, const Api& api, const Terms& inputs);

  const Program& program_;
  const torchleak::Models& models_;
  Cells cells_;
  // A place for the result of the call that has just returned.
  CellId result_ = cells_.intern({.kind = CellKind::Variable});
  // The entry's `this`.
  CellId object_ = cells_.intern({.kind = CellKind::Unknown});
  const Code* entry_ = nullptr;
  std::vector<Frame*> stack_;
  uint32_t steps_ = 0;
  bool has_lost_a_release_ = false;
  bool has_dropped_paths_ = false;
  std::set<const Code*> followed_;
  std::set<const ir::Instruction*> releases_reached_;
  // Those that stand in the functions that were followed, whether or not a path came to them.
  std::set<const Api*> releases_in_sight_;
  std::map<CellId, Resource> resources_;
  // Where each was made.
  std::map<CellId, Site> closures_;
  // Stores into an autograd context's `saved_data`, and what they stored.
  std::vector<std::pair<Site, Targets>> saved_data_;
  Targets dirty_;
  Survey survey_;
};

}  // namespace torchleak::native
