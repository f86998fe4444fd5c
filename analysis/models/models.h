// Knowledge of libraries, read from the TOML files of rules/models/.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <shared_mutex>
#include <span>
#include <stdexcept>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "analysis/models/effect.h"
#include "analysis/models/keeper.h"
#include "analysis/models/names.h"
#include "analysis/native/models.h"
#include "core/embedded_file.h"
#include "core/ids.h"
#include "core/symbol.h"
#include "core/torch_version.h"

namespace torchleak {

enum class Receiver : uint8_t {
  Container,
  Module,
  Tensor,
  Optimizer,
  Handle,
  Context,
  Node,
  Distribution,
  Other
};

// Details that only a few calls of an effect have. rules/models/README.md defines each.
enum class ApiTrait : uint8_t {
  MayReturnSubject,
  ImpliesGraph,
  FromData,
  AddsTerms,
  TakesIndex,
  Setter,
  Text,
  Enlarges,
  IntegerType,
  Large,
  Several,
  Frozen,
  CutsGraph,
  AnyInput,
  WeakKeys,
  KeepsBuffer,
  Shortens,
};

struct Api;

enum class ArgumentTest : uint8_t { Given, Absent, True, False, Tensor };

// What a call does instead when one of its arguments passes a test.
struct Variant {
  ArgumentTest test = ArgumentTest::Given;
  size_t position = SIZE_MAX;
  Symbol keyword;
  // The test is about this item of the argument.
  Symbol item;
  const Api* api = nullptr;
};

struct Api {
  Effect effect = Effect::Plain;
  Receiver receiver = Receiver::Other;
  // Only this kind of receiver has these names, so using one tells what an unknown value is.
  bool proves_receiver = false;
  // Other things have these names too: assume nothing about an unknown receiver.
  bool needs_known_receiver = false;
  // Its graph node keeps its input tensors until backward.
  bool saves_inputs = true;
  // The argument that the effect is about, where that is not the first.
  uint32_t argument = 0;
  Symbol keyword;
  Flags<ApiTrait> traits;
  // The positions of the options that may be passed without their keyword.
  std::vector<std::pair<Symbol, size_t>> positions;
  // The arguments, by position or keyword, whose graph the result does not get.
  std::vector<size_t> positions_without_graph;
  std::vector<Symbol> keywords_without_graph;
  // The first that applies takes this entry's place.
  std::vector<Variant> variants;

  // SIZE_MAX if the option is passed only by keyword.
  size_t position_of(Symbol option) const;
};

// A method that a framework calls over and over.
struct Callback {
  std::vector<std::string> bases;
  bool gradients = true;
  // The base class wraps the method, so `gradients` holds for the project's own calls too.
  bool is_wrapped = false;
  // The framework backpropagates what it returns.
  bool returns_loss = false;
  // How many of its leading arguments are outputs of a model.
  uint32_t attached_arguments = 0;
  // Its first argument is the model being trained.
  bool takes_model = false;
  // Its first argument is the index of a sample.
  bool takes_index = false;
  // It runs in every epoch of a job, and not for one pass over the data.
  bool is_in_every_epoch = false;
  // A class that defines this method has the results of a whole epoch collected for it.
  Symbol gathered_by;
};

// Things that torch did only in some releases.
enum class Behavior : uint8_t { BackwardHookKeepsGradient, SavesCopyOfParameter };

// What a library's name means for a fix that clears a variable. rules/models/README.md defines each.
enum class LivenessEffect : uint8_t { ReadsLocals, ReadsGlobals, ReadsFrames, WatchesLifetime, Consumes };

struct LivenessModel {
  LivenessEffect effect = LivenessEffect::ReadsLocals;
  // It applies only to calls that have arguments, or only to those that have none.
  std::optional<bool> with_arguments;
};

struct ModelError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::span<const EmbeddedFile> builtin_model_files();

// Look-ups are safe from any thread once every file is added.
class Models {
 public:
  explicit Models(TorchVersion version);
  // Throws ModelError. Exact names override those of earlier files.
  void add(std::string_view file_name, std::string_view toml);

  TorchVersion version() const { return version_; }
  bool has(Behavior behavior) const { return version_ < fixed_in(behavior); }
  TorchVersion fixed_in(Behavior behavior) const { return fixed_in_[static_cast<size_t>(behavior)]; }

  // By dotted name; null if it is not modelled.
  const Api* function(Symbol name) const;
  bool has_exact_function(Symbol name) const { return exact_function(name) != nullptr; }
  // Whether some model describes the package that this dotted name starts with.
  bool is_library(Symbol name) const {
    return libraries_.contains(name.text().substr(0, name.text().find('.')));
  }
  // With no receiver given, the likeliest meaning of the name.
  const Api* method(Symbol name, std::optional<Receiver> receiver) const;
  const Api* attribute(Symbol name, std::optional<Receiver> receiver) const;
  const Callback* callback(Symbol base_class, Symbol method) const;
  bool is_callback_name(Symbol method) const { return callbacks_.contains(method); }
  // By the dotted name of the call that makes it; null if that makes none.
  const Keeper* keeper(Symbol name) const;
  // The keeper that takes over the arguments of a method of that name, if there is one.
  const Keeper* keeper_of_arguments(Symbol method) const;
  // A function of a keeper's own module that empties it.
  bool releases_a_keeper(Symbol name) const { return keeper_releases_.contains(name); }
  // By dotted name, and by the name of a method or attribute of any object.
  std::span<const LivenessModel> function_liveness(Symbol name) const;
  std::span<const LivenessModel> member_liveness(Symbol name) const;
  // The members with that effect, and the last part of each such function's name.
  std::span<const Symbol> liveness_words(LivenessEffect effect) const;

  const LibraryNames& names() const { return names_; }
  const native::Models& native() const { return native_; }

 private:
  friend class ModelReader;
  using Members = std::unordered_map<Symbol, std::vector<const Api*>>;

  const Api* look_up(Symbol name) const;
  const Api* exact_function(Symbol name) const;
  template <typename Entry>
  const Entry* find_exported(const std::unordered_map<Symbol, const Entry*>& table, Symbol name) const;

  // No other set of models in this process has the same.
  uint64_t edition_ = 0;
  TorchVersion version_;
  std::array<TorchVersion, 2> fixed_in_;
  std::deque<Api> apis_;
  std::unordered_map<Symbol, const Api*> functions_;
  std::vector<std::pair<std::string, const Api*>> patterns_;
  // A pattern for modules, and the package that exports their names too.
  std::vector<std::pair<std::string, Symbol>> reexports_;
  std::set<std::string, std::less<>> libraries_;
  LibraryNames names_;
  native::Models native_;
  Members methods_;
  Members attributes_;
  std::unordered_map<Symbol, std::vector<Callback>> callbacks_;
  std::deque<Keeper> keepers_;
  std::unordered_map<Symbol, const Keeper*> keeper_makers_;
  // The last parts of those names.
  std::unordered_set<std::string_view> keeper_words_;
  std::unordered_set<Symbol> keeper_releases_;
  std::unordered_map<Symbol, std::vector<LivenessModel>> function_liveness_;
  std::unordered_map<Symbol, std::vector<LivenessModel>> member_liveness_;
  std::unordered_map<LivenessEffect, std::vector<Symbol>> liveness_words_;
  mutable std::shared_mutex matched_mutex_;
  mutable std::unordered_map<Symbol, const Api*> matched_;
};

}  // namespace torchleak
