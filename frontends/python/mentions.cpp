#include "frontends/python/mentions.h"

#include <cctype>

#include "core/scanner.h"
#include "frontends/python/magics.h"

namespace torchleak::python {
namespace {

bool only_declares(Kind kind) {
  return kind == Kind::ImportStatement || kind == Kind::ImportFromStatement ||
         kind == Kind::GlobalStatement || kind == Kind::NonlocalStatement;
}

// By offset: whether a name that an instruction stands for begins there.
std::vector<bool> lowered_names(const Source& source, const ir::File& file,
                                std::span<const uint32_t> accesses) {
  std::vector<bool> is_lowered(source.text().size() + 1);
  for (const uint32_t offset : accesses) is_lowered[offset] = true;
  for (const ir::Function& function : file.functions) {
    for (const ir::Operand& operand : function.operands) {
      if (operand.value.is_variable() && !function.variables[operand.value.index].empty())
        is_lowered[operand.range.begin] = true;
    }
  }
  return is_lowered;
}

// `!echo {name}` and `%store name` read variables, so each word of a magic counts.
void add_words_of_magics(const Source& source, std::vector<ir::Mention>& mentions) {
  const std::string_view text = source.text();
  const std::string masked = without_magics(source);
  // Of a magic only a placeholder is parsed, so its words lie in a function only if they are put there.
  Range placeholder;
  for (uint32_t at = 0; at < text.size(); ++at) {
    if (std::isspace(static_cast<unsigned char>(masked[at])) == 0) placeholder = {at, at + 1};
    const bool starts_a_word = is_word_letter(text[at]) && (at == 0 || !is_word_letter(text[at - 1]));
    if (starts_a_word && masked[at] != text[at])
      mentions.push_back({Symbol(leading_word(text.substr(at))), placeholder});
  }
}

}  // namespace

std::vector<ir::Mention> mentions_in(const Source& source, const Node& root, const ir::File& file,
                                     std::span<const uint32_t> accesses) {
  const std::vector<bool> is_lowered = lowered_names(source, file, accesses);
  const std::span<const Node> nodes(&root, root.size);
  std::vector<ir::Mention> mentions;
  for (size_t index = 0; index < nodes.size();) {
    const Node& node = nodes[index];
    const bool is_attribute_or_keyword = node.field == Field::Attribute || node.field == Field::Name;
    if (node.kind == Kind::Identifier && !is_attribute_or_keyword && !is_lowered[node.range.begin])
      mentions.push_back({Symbol(source.slice(node.range)), node.range});
    index += only_declares(node.kind) ? node.size : 1;
  }
  if (!source.cells().empty()) add_words_of_magics(source, mentions);
  mentions.shrink_to_fit();
  return mentions;
}

}  // namespace torchleak::python
