#include "frontends/python/syntax.h"

#include <algorithm>
#include <memory>
#include <stdexcept>

#include "frontends/python/language.h"

namespace torchleak::python {
namespace {

template <typename Enum, size_t Count>
Enum enumerator_named(const std::array<std::string_view, Count>& names, const char* name) {
  const auto found = std::ranges::find(names, std::string_view(name != nullptr ? name : ""));
  return static_cast<Enum>(found == names.end() ? 0 : found - names.begin());
}

struct Grammar {
  std::vector<Kind> kinds;
  std::vector<Field> fields;

  Grammar() {
    const TSLanguage* language = python::language();
    for (uint32_t symbol = 0; symbol < ts_language_symbol_count(language); ++symbol) {
      const char* name = ts_language_symbol_name(language, static_cast<TSSymbol>(symbol));
      kinds.push_back(enumerator_named<Kind>(kKindNames, name));
    }
    for (uint32_t field = 0; field <= ts_language_field_count(language); ++field) {
      const char* name = ts_language_field_name_for_id(language, static_cast<TSFieldId>(field));
      fields.push_back(enumerator_named<Field>(kFieldNames, name));
    }
  }
};

class TreeCopier {
 public:
  explicit TreeCopier(TSNode root)
      : cursor_(ts_tree_cursor_new(root)), has_errors_(ts_node_has_error(root)) {}
  TreeCopier(const TreeCopier&) = delete;
  TreeCopier& operator=(const TreeCopier&) = delete;
  ~TreeCopier() { ts_tree_cursor_delete(&cursor_); }

  SyntaxTree copy() {
    visit(0);
    return std::move(tree_);
  }

 private:
  void visit(uint32_t depth) {
    static const Grammar grammar;
    const TSNode node = ts_tree_cursor_current_node(&cursor_);
    const Range range{ts_node_start_byte(node), ts_node_end_byte(node)};
    const bool is_error = has_errors_ && (ts_node_is_error(node) || ts_node_is_missing(node));
    if (is_error) tree_.errors.push_back(range);
    const Field field = grammar.fields[ts_tree_cursor_current_field_id(&cursor_)];
    if (!ts_node_is_named(node)) {
      if (field == Field::Operator || field == Field::Operators) {
        tree_.nodes.push_back({.field = field, .range = range});
      }
      return;
    }
    if (ts_node_is_extra(node) && !is_error) return;
    const size_t index = tree_.nodes.size();
    const bool is_too_deep = depth == kMaxNesting;
    const Kind kind = is_error || is_too_deep ? Kind::Error : grammar.kinds[ts_node_symbol(node)];
    tree_.nodes.push_back({.kind = kind, .field = field, .range = range});
    if (is_too_deep) {
      if (!tree_.too_deep_at) tree_.too_deep_at = range.begin;
    } else if (ts_tree_cursor_goto_first_child(&cursor_)) {
      visit(depth + 1);
      while (ts_tree_cursor_goto_next_sibling(&cursor_)) visit(depth + 1);
      ts_tree_cursor_goto_parent(&cursor_);
    }
    tree_.nodes[index].size = static_cast<uint32_t>(tree_.nodes.size() - index);
  }

  TSTreeCursor cursor_;
  bool has_errors_;
  SyntaxTree tree_;
};

using Tree = std::shared_ptr<TSTree>;

Tree parse_tree(std::string_view text, const TSTree* earlier) {
  thread_local const std::unique_ptr<TSParser, decltype(&ts_parser_delete)> parser(ts_parser_new(),
                                                                                   ts_parser_delete);
  if (!ts_parser_set_language(parser.get(), language())) {
    throw std::runtime_error("the tree-sitter runtime of this build is too old for its Python grammar");
  }
  return {ts_parser_parse_string(parser.get(), earlier, text.data(), static_cast<uint32_t>(text.size())),
          ts_tree_delete};
}

TSPoint point_after(std::string_view text) {
  return {static_cast<uint32_t>(std::ranges::count(text, '\n')),
          static_cast<uint32_t>(text.size() - (text.rfind('\n') + 1))};
}

// All that lies between their common start and their common end counts as one edit.
Tree edited_to(std::string_view text, const LastParse& last) {
  std::string_view before = last.text;
  const std::string_view start(text.begin(), std::ranges::mismatch(text, before).in1);
  while (std::min(text.size(), before.size()) > start.size() && text.back() == before.back()) {
    text.remove_suffix(1);
    before.remove_suffix(1);
  }
  const TSInputEdit edit{.start_byte = static_cast<uint32_t>(start.size()),
                         .old_end_byte = static_cast<uint32_t>(before.size()),
                         .new_end_byte = static_cast<uint32_t>(text.size()),
                         .start_point = point_after(start),
                         .old_end_point = point_after(before),
                         .new_end_point = point_after(text)};
  Tree tree(ts_tree_copy(last.tree.get()), ts_tree_delete);
  ts_tree_edit(tree.get(), &edit);
  return tree;
}

bool has_errors(const Tree& tree) { return ts_node_has_error(ts_tree_root_node(tree.get())); }

}  // namespace

const Node* Node::child(Field wanted) const {
  for (const Node& node : *this) {
    if (node.field == wanted) return &node;
  }
  return nullptr;
}

const Node* Node::child(Kind wanted) const {
  for (const Node& node : *this) {
    if (node.kind == wanted) return &node;
  }
  return nullptr;
}

const Node& Node::operator[](Field wanted) const {
  static constexpr Node kMissing{.kind = Kind::Error};
  const Node* found = child(wanted);
  return found != nullptr ? *found : kMissing;
}

std::vector<const Node*> Node::children() const {
  std::vector<const Node*> nodes;
  for (const Node& node : *this) nodes.push_back(&node);
  return nodes;
}

SyntaxTree parse(std::string_view text, LastParse* last) {
  Tree tree =
      last != nullptr && last->tree != nullptr ? parse_tree(text, edited_to(text, *last).get()) : nullptr;
  // How tree-sitter recovers from an error depends on what it reuses.
  if (tree == nullptr || has_errors(tree)) tree = parse_tree(text, nullptr);
  if (last != nullptr && !has_errors(tree)) *last = {std::string(text), tree};
  return TreeCopier(ts_tree_root_node(tree.get())).copy();
}

}  // namespace torchleak::python
