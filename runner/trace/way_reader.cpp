// Reads the links of a chain.
#include <algorithm>

#include "runner/trace/trace_fields.h"
#include "runner/trace/way.h"

namespace torchleak::runner::fields {
namespace {

constexpr std::array<std::string_view, 8> kLinkKinds{"global",   "variable", "attribute", "class-attribute",
                                                     "defaults", "entry",    "hooks",     "cache"};
static_assert(kLinkKinds.size() == static_cast<size_t>(LinkKind::Other));

Link link_of(const Json& record) {
  const auto kind = std::ranges::find(kLinkKinds, record.value("kind", "")) - kLinkKinds.begin();
  Link link{.kind = static_cast<LinkKind>(kind),
            .name = record.value("name", ""),
            .type = record.value("type", ""),
            .length = figure(record, "length")};
  for (const Json& owner : list(record, "owners")) {
    const SourceLine place = line_of(owner, "path", "line");
    link.owners.push_back({place.path, owner.value("name", ""), place.line});
  }
  return link;
}

KeptTensor tensor_of(const Json& record) {
  return {static_cast<size_t>(figure(record, "position")), record.value("name", ""), figure(record, "shown"),
          record.value("graph", false), record.value("oversized", false)};
}

}  // namespace

std::shared_ptr<const Way> way_of(const Json& record) {
  Way way{.is_uniform = record.value("uniform", false)};
  for (const Json& link : list(record, "links")) way.links.push_back(link_of(link));
  if (record.contains("tensor")) way.tensor = tensor_of(record["tensor"]);
  for (const Json& part : list(record, "parts")) way.parts.push_back(tensor_of(part));
  return std::make_shared<Way>(std::move(way));
}

}  // namespace torchleak::runner::fields
