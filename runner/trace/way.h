// A chain link by link, with what tells where in the source each link is.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace torchleak::runner {

// A module, a class by its qualified name, or a function by its name and first line.
struct Definition {
  std::string path;
  std::string name;
  uint32_t line = 0;

  bool operator==(const Definition&) const = default;
};

enum class LinkKind : uint8_t {
  Global,
  Variable,  // of a running function, or captured by a closure
  Attribute,
  ClassAttribute,
  Defaults,  // the tuple of a function's default arguments
  Entry,
  Hooks,  // torch's table; the owner is the newest hook
  Cache,  // inside a decorator's wrapper; the owner is the function that it wraps
  Other,  // inside a native object; the name is that of its type
};

struct Link {
  LinkKind kind = LinkKind::Other;
  // For an entry, the key or index; empty if the chain's objects have several.
  std::string name;
  // For an attribute, the class and its ancestors, less those of torch and the standard library.
  std::vector<Definition> owners;
  // For an entry: the container's built-in base, such as "list", and its length.
  std::string type;
  double length = 0;
};

struct KeptTensor {
  // Where it stands in the tuple, dict or object that holds it.
  size_t position = 0;
  std::string name;
  double shown_bytes = 0;
  bool has_graph = false;
  // It shows a small part of its storage.
  bool is_oversized = false;
};

struct Way {
  // They end at the first tensor.
  std::vector<Link> links;
  std::optional<KeptTensor> tensor;
  // The container that holds that tensor has nothing but tensors.
  bool is_uniform = false;
  // The tensors in what holds it, if that is small.
  std::vector<KeptTensor> parts;
};

}  // namespace torchleak::runner
