#include "app/advice/target.h"

#include <fmt/core.h>

#include <charconv>

namespace torchleak {
namespace {

using runner::Link;
using runner::LinkKind;

// The part of its entries that each container has gained.
std::vector<double> gains_of(const runner::Way& first, const runner::Way& last) {
  std::vector<double> gains(last.links.size());
  for (size_t link = 0; link < std::min(first.links.size(), last.links.size()); ++link) {
    // A tuple or a record does not grow; another one has taken its place.
    if (last.links[link].kind == LinkKind::Entry && last.links[link].length > first.links[link].length)
      gains[link] = 1 - (first.links[link].length / last.links[link].length);
  }
  return gains;
}

std::string key_text(const Link& entry) {
  if (entry.name.empty()) return "*";
  const bool is_number = entry.name.find_first_not_of("-0123456789") == std::string::npos;
  return is_number ? entry.name : fmt::format("'{}'", entry.name);
}

std::string name_of(std::span<const Link> links, const runner::Chain& chain) {
  std::string name;
  for (const Link& link : links) {
    if (link.kind == LinkKind::Global || link.kind == LinkKind::Variable) name = link.name;
    if (name.empty())
      return chain.text.substr(0, std::min(chain.text.find("[*]"), chain.text.find(" → graph")));
    if (link.kind == LinkKind::Attribute || link.kind == LinkKind::ClassAttribute ||
        link.kind == LinkKind::Defaults)
      name += "." + link.name;
    if (link.kind == LinkKind::Entry) name += fmt::format("[{}]", key_text(link));
  }
  return name;
}

// Python keeps the defaults of the last positional parameters.
std::optional<NamedSlot> parameter_with_default(const Code& function, std::string_view index) {
  size_t position = 0;
  if (std::from_chars(index.data(), index.data() + index.size(), position).ec != std::errc())
    return std::nullopt;
  for (const ir::Parameter& parameter : function.function->parameters) {
    if (parameter.has_default && position-- == 0) return variable_named(function, parameter.name);
  }
  return std::nullopt;
}

NamedSlot field_at(std::span<const Link> links, const MeasuredSources& sources) {
  NamedSlot slot{.kind = NamedSlot::Kind::Field,
                 .name = Symbol(links.back().name),
                 .is_on_class = links.back().kind == LinkKind::ClassAttribute};
  for (const runner::Definition& owner : links.back().owners) {
    if (const Code* body = sources.class_body(owner)) slot.classes.push_back(body);
  }
  if (links.size() > 1 && links[links.size() - 2].kind != LinkKind::Entry)
    slot.owner_name = Symbol(links[links.size() - 2].name);
  return slot;
}

}  // namespace

std::optional<Target> target_of(const runner::GrowingHolder& holder) {
  if (!holder.last_way || holder.last_way->links.empty()) return std::nullopt;
  const std::span<const Link> links = holder.last_way->links;
  const std::vector<double> gains = gains_of(*holder.first_way, *holder.last_way);
  const double most = std::ranges::max(gains);
  Target target{.way = holder.last_way.get(), .links = links};
  if (most > 0) {
    // A table that gains one key is not what grows, if the lists in it gain far more.
    const auto outermost = static_cast<size_t>(
        std::ranges::find_if(gains, [&](double gain) { return 2 * gain >= most; }) - gains.begin());
    target = {target.way, links.first(outermost), &links[outermost], links.subspan(outermost + 1)};
  }
  // What native code keeps may be many objects with one chain, and then none of them grows.
  if (target.entry == nullptr && holder.chain.root == "native") return std::nullopt;
  target.name = name_of(target.links, holder.chain);
  return target;
}

std::optional<HolderPath> path_to(const Target& target, MeasuredSources& sources) {
  std::span<const Link> links = target.links;
  HolderPath path{.is_container = target.entry != nullptr};
  if (target.inner.size() == 1) {
    for (const runner::KeptTensor& part : target.way->parts) {
      if (part.has_graph && !part.name.empty()) path.graph_parts.emplace_back(part.name);
    }
  }
  for (; !links.empty(); links = links.first(links.size() - 1)) {
    const Link& link = links.back();
    // A queue stands for the container inside it.
    const Api* api = sources.index().models.attribute(Symbol(link.name), Receiver::Container);
    if (link.kind == LinkKind::Attribute && link.owners.empty() && api != nullptr &&
        api->effect == Effect::Identity)
      continue;
    if (link.kind != LinkKind::Entry) break;
    path.keys.insert(path.keys.begin(), {Symbol(link.name), link.type == "dict"});
  }
  if (links.empty()) return std::nullopt;
  const Link& named = links.back();
  std::optional<NamedSlot> slot;
  if (named.kind == LinkKind::Attribute || named.kind == LinkKind::ClassAttribute) {
    slot = field_at(links, sources);
  } else if (named.owners.empty()) {
    return std::nullopt;
  } else if (named.kind == LinkKind::Global) {
    if (const Code* top = sources.top_level(named.owners.front().path))
      slot = {.code = top, .name = Symbol(named.name)};
  } else if (const Code* function = sources.function(named.owners.front())) {
    if (named.kind == LinkKind::Variable) slot = variable_named(*function, Symbol(named.name));
    if (named.kind == LinkKind::Defaults && !path.keys.empty()) {
      slot = parameter_with_default(*function, path.keys.front().key.text());
      path.keys.erase(path.keys.begin());
    }
  }
  if (!slot) return std::nullopt;
  path.slot = std::move(*slot);
  return path;
}

}  // namespace torchleak
