// A compact copy of tree-sitter's tree, with constant-time steps and a bounded depth.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/source.h"
#include "frontends/python/grammar.h"
#include "frontends/python/last_parse.h"

namespace torchleak::python {

// Deeper code becomes an error node, which keeps every recursive walk within the stack.
inline constexpr uint32_t kMaxNesting = 400;

// Nodes lie in one array in preorder, so a node is valid only where the tree put it.
struct Node {
  Kind kind = Kind::Other;
  Field field = Field::None;
  // Of its subtree, itself included.
  uint32_t size = 1;
  Range range;

  class Iterator {
   public:
    explicit Iterator(const Node* node) : node_(node) {}
    const Node& operator*() const { return *node_; }
    Iterator& operator++() {
      node_ += node_->size;
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    const Node* node_;
  };

  // Over the children.
  Iterator begin() const { return Iterator(this + 1); }
  Iterator end() const { return Iterator(this + size); }

  const Node* first_child() const { return size > 1 ? this + 1 : nullptr; }
  const Node* child(Field wanted) const;
  const Node* child(Kind wanted) const;
  // An error node when the field is missing, as it can be in broken code.
  const Node& operator[](Field wanted) const;
  std::vector<const Node*> children() const;
};

struct SyntaxTree {
  std::vector<Node> nodes;
  std::vector<Range> errors;
  std::optional<uint32_t> too_deep_at;

  const Node& root() const { return nodes.front(); }
};

// The result does not depend on `last`, which is brought up to date.
SyntaxTree parse(std::string_view text, LastParse* last = nullptr);

}  // namespace torchleak::python
