// Lets the parse of an edited text reuse that of the text before.
#pragma once

#include <memory>
#include <string>

struct TSTree;

namespace torchleak::python {

// The latest text that parsed without errors.
struct LastParse {
  std::string text;
  std::shared_ptr<TSTree> tree;
};

}  // namespace torchleak::python
