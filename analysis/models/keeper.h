// An object or a table inside a library that keeps what passes through it. rules/models/README.md defines
// each kind.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "core/symbol.h"

namespace torchleak {

enum class Keeps : uint8_t { Items, Results, Arguments, Batches, Events, Predictions, Outputs, Itself };

// As model files spell them, in the order of `Keeps`.
inline constexpr auto kKeepsNames = std::to_array<std::string_view>(
    {"items", "results", "arguments", "batches", "events", "predictions", "outputs", "itself"});

struct Keeper {
  Keeps keeps = Keeps::Items;
  // Its methods that add to it, that mark a step, and that empty it.
  std::vector<Symbol> methods;
  std::vector<Symbol> steps;
  std::vector<Symbol> releases;
  // Those of the releases that may be functions of its module, by dotted name.
  std::vector<Symbol> release_functions;
  // The keywords that stop the growth, and those without which there is none.
  std::vector<Symbol> unless;
  std::vector<Symbol> needs;
  // Names whose use anywhere in the project shows that it may want what is kept.
  std::vector<Symbol> readers;
  std::string what;
  std::string advice;
  // A keyword argument that an edit may add.
  std::string option;

  bool is_released_by(Symbol name) const { return std::ranges::count(releases, name) > 0; }
};

}  // namespace torchleak
