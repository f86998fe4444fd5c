// Reads and validates one model file.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "analysis/models/models.h"
#include "analysis/models/toml_text.h"

namespace torchleak {
namespace {

constexpr int64_t kFormatVersion = 1;
constexpr auto kReceiverNames = std::to_array<std::string_view>(
    {"container", "module", "tensor", "optimizer", "handle", "context", "node", "distribution", "other"});
constexpr auto kTraitNames = std::to_array<std::string_view>(
    {"may-return-subject", "implies-graph", "from-data", "adds-terms", "takes-index", "setter", "text",
     "enlarges", "integer-type", "large", "several", "frozen", "cuts-graph", "any-input", "weak-keys",
     "keeps-buffer", "shortens"});
constexpr auto kTestNames = std::to_array<std::string_view>({"given", "absent", "true", "false", "tensor"});
constexpr auto kBehaviorNames =
    std::to_array<std::string_view>({"backward-hook-keeps-gradient", "saves-copy-of-parameter"});
constexpr auto kLivenessEffectNames = std::to_array<std::string_view>(
    {"reads-locals", "reads-globals", "reads-frames", "watches-lifetime", "consumes"});

}  // namespace

class ModelReader {
 public:
  ModelReader(Models& models, std::string_view file_name) : models_(models), file_name_(file_name) {}

  void read(const toml::table& file) {
    allow_only(file, {"version", "api", "callback", "behavior", "liveness", "resource", "native", "names",
                      "reexport", "keeper"});
    if (file["version"].value<int64_t>() != kFormatVersion) fail(file, "expected `version = 1`");
    if (const toml::node* given = file.get("names")) read_names(*given);
    for (const toml::table* table : tables(file, "api")) read_api(*table);
    for (const toml::table* table : tables(file, "reexport")) read_reexport(*table);
    for (const toml::table* table : tables(file, "callback")) read_callback(*table);
    for (const toml::table* table : tables(file, "keeper")) read_keeper(*table);
    for (const toml::table* table : tables(file, "liveness")) read_liveness(*table);
    for (const toml::table* table : tables(file, "resource")) read_resource(*table);
    for (const toml::table* table : tables(file, "native")) read_native(*table);
    for (const toml::table* table : tables(file, "behavior")) {
      allow_only(*table, {"name", "until"});
      if (!table->contains("until")) fail(*table, "a behavior needs `until`");
      models_.fixed_in_[choice(*table, "name", kBehaviorNames)] = release(*table, "until", {});
    }
  }

 private:
  [[noreturn]] void fail(const toml::node& node, std::string_view message) const {
    throw ModelError(fmt::format("{}:{}: {}", file_name_, node.source().begin.line, message));
  }

  void allow_only(const toml::table& table, std::initializer_list<std::string_view> keys) const {
    for (const auto& [key, value] : table) {
      if (std::ranges::find(keys, key.str()) == keys.end())
        fail(value, fmt::format("unknown key `{}`", key.str()));
    }
  }

  std::vector<const toml::table*> tables(const toml::table& file, std::string_view key) const {
    std::vector<const toml::table*> found;
    const toml::node* node = file.get(key);
    if (node == nullptr) return found;
    if (!node->is_array_of_tables()) fail(*node, fmt::format("expected `[[{}]]` tables", key));
    for (const toml::node& table : *node->as_array()) found.push_back(table.as_table());
    return found;
  }

  template <typename Type>
  Type setting(const toml::table& table, std::string_view key, Type fallback) const {
    const toml::node* node = table.get(key);
    if (node == nullptr) return fallback;
    const std::optional<Type> value = node->value<Type>();
    if (!value || std::is_same_v<Type, bool> != node->is_boolean())
      fail(*node, fmt::format("`{}` has the wrong type", key));
    return *value;
  }

  std::vector<std::string> names(const toml::table& table, std::string_view key) const {
    std::vector<std::string> found;
    const toml::node* node = table.get(key);
    if (node == nullptr) return found;
    if (!node->is_array() || (!node->as_array()->empty() && !node->is_homogeneous(toml::node_type::string))) {
      fail(*node, fmt::format("`{}` must be a list of names", key));
    }
    for (const toml::node& name : *node->as_array()) found.push_back(name.as_string()->get());
    return found;
  }

  size_t choice(const toml::table& table, std::string_view key,
                std::span<const std::string_view> options) const {
    if (!table.contains(key)) fail(table, fmt::format("this table needs `{}`", key));
    const auto text = setting<std::string>(table, key, "");
    const auto found = std::ranges::find(options, text);
    if (found == options.end()) fail(table, fmt::format("unknown {} `{}`", key, text));
    return static_cast<size_t>(found - options.begin());
  }

  TorchVersion release(const toml::table& table, std::string_view key, TorchVersion fallback) const {
    const auto version = TorchVersion::parse(setting(table, key, fallback.text()));
    if (!version) fail(table, fmt::format("`{}` must be a torch version such as \"2.1\"", key));
    return *version;
  }

  void read_names(const toml::node& node) {
    if (!node.is_table()) fail(node, "expected a `[names]` table");
    for (const auto& [key, value] : *node.as_table()) {
      const auto* const list =
          std::ranges::find(kPrefixKeys, key.str(), &decltype(kPrefixKeys)::value_type::first);
      if (list != kPrefixKeys.end()) {
        models_.names_.*list->second = names(*node.as_table(), key.str());
        continue;
      }
      const auto* const known =
          std::ranges::find(kNameKeys, key.str(), &decltype(kNameKeys)::value_type::first);
      if (known == kNameKeys.end()) fail(value, fmt::format("unknown key `{}`", key.str()));
      const auto name = setting<std::string>(*node.as_table(), key.str(), "");
      if (name.empty()) fail(value, fmt::format("`{}` must be a name", key.str()));
      models_.names_.*known->second = Symbol(name);
    }
  }

  Flags<ApiTrait> traits(const toml::table& table) const {
    Flags<ApiTrait> found;
    for (const std::string& name : names(table, "traits")) {
      const auto* const known = std::ranges::find(kTraitNames, name);
      if (known == kTraitNames.end()) fail(table, fmt::format("unknown trait `{}`", name));
      found.add(static_cast<ApiTrait>(known - kTraitNames.begin()));
    }
    return found;
  }

  void read_api(const toml::table& table) {
    allow_only(table, {"effect", "in", "functions", "on", "methods", "operators", "attributes", "proves",
                       "known_only", "saves", "argument", "keyword", "traits", "since", "until", "positions",
                       "without_graph", "when"});
    Api& api = models_.apis_.emplace_back(
        Api{.effect = static_cast<Effect>(choice(table, "effect", kEffectNames)),
            .receiver = table.contains("on") ? static_cast<Receiver>(choice(table, "on", kReceiverNames))
                                             : Receiver::Other,
            .proves_receiver = setting(table, "proves", false),
            .needs_known_receiver = setting(table, "known_only", false),
            .saves_inputs = setting(table, "saves", true),
            .argument = setting<uint32_t>(table, "argument", 0),
            .keyword = Symbol(setting<std::string>(table, "keyword", "")),
            .traits = traits(table)});
    read_positions(table, api);
    read_arguments_without_graph(table, api);
    std::vector<Variant> variants;
    for (const toml::table* condition : tables(table, "when")) variants.push_back(variant(*condition, api));
    api.variants = std::move(variants);
    // A mistake must show on every torch version.
    for (const std::string_view key : {"functions", "methods", "attributes", "operators"}) names(table, key);
    if (models_.version_ < release(table, "since", {}) ||
        models_.version_ >= release(table, "until", {.major_number = INT32_MAX})) {
      return;
    }
    const Symbol prefix(setting<std::string>(table, "in", ""));
    for (const std::string& name : names(table, "functions"))
      add_function(qualify(prefix, Symbol(name)), api);
    for (const std::string& name : names(table, "methods")) models_.methods_[Symbol(name)].push_back(&api);
    for (const std::string& name : names(table, "attributes"))
      models_.attributes_[Symbol(name)].push_back(&api);
    for (const std::string& name : names(table, "operators")) {
      add_function(qualify(prefix, Symbol(name)), api);
      models_.methods_[Symbol(name)].push_back(&api);
    }
  }

  void read_positions(const toml::table& table, Api& api) const {
    const toml::node* node = table.get("positions");
    if (node == nullptr) return;
    if (!node->is_table()) fail(*node, "`positions` must be a table of keywords and their positions");
    for (const auto& [key, value] : *node->as_table())
      api.positions.emplace_back(Symbol(key.str()), setting<uint32_t>(*node->as_table(), key.str(), 0));
  }

  void read_arguments_without_graph(const toml::table& table, Api& api) const {
    constexpr std::string_view kExpected = "`without_graph` must be a list of positions and keywords";
    const toml::node* node = table.get("without_graph");
    if (node == nullptr) return;
    if (!node->is_array()) fail(*node, kExpected);
    for (const toml::node& argument : *node->as_array()) {
      const std::optional<int64_t> index = argument.value_exact<int64_t>();
      if (argument.is_string()) {
        api.keywords_without_graph.emplace_back(argument.as_string()->get());
      } else if (index && *index >= 0) {
        api.positions_without_graph.push_back(static_cast<size_t>(*index));
      } else {
        fail(*node, kExpected);
      }
    }
  }

  Variant variant(const toml::table& table, const Api& usual) {
    allow_only(table, {"argument", "keyword", "item", "is", "effect", "traits"});
    if (!table.contains("argument") && !table.contains("keyword"))
      fail(table, "a condition needs `argument` or `keyword`");
    Api& api = models_.apis_.emplace_back(usual);
    if (table.contains("effect")) api.effect = static_cast<Effect>(choice(table, "effect", kEffectNames));
    if (table.contains("traits")) api.traits = traits(table);
    const std::optional<uint32_t> index = position(table, "argument");
    return {.test = static_cast<ArgumentTest>(choice(table, "is", kTestNames)),
            .position = index ? *index : SIZE_MAX,
            .keyword = Symbol(setting<std::string>(table, "keyword", "")),
            .item = Symbol(setting<std::string>(table, "item", "")),
            .api = &api};
  }

  void read_reexport(const toml::table& table) {
    allow_only(table, {"package", "modules"});
    const Symbol package(setting<std::string>(table, "package", ""));
    if (package.empty()) fail(table, "this table needs `package`");
    for (const std::string& pattern : names(table, "modules"))
      models_.reexports_.emplace_back(pattern, package);
  }

  void add_function(Symbol name, const Api& api) {
    models_.libraries_.emplace(name.text().substr(0, name.text().find('.')));
    if (name.text().find_first_of("*[") == std::string_view::npos) {
      models_.functions_[name] = &api;
      return;
    }
    // The longer pattern is the more specific one, and is tried first.
    const auto is_shorter = [&](const auto& entry) { return entry.first.size() < name.text().size(); };
    models_.patterns_.emplace(std::ranges::find_if(models_.patterns_, is_shorter), name.text(), &api);
  }

  std::optional<uint32_t> position(const toml::table& table, std::string_view key) const {
    return table.contains(key) ? std::optional(setting<uint32_t>(table, key, 0)) : std::nullopt;
  }

  std::vector<uint32_t> positions(const toml::table& table, std::string_view key) const {
    std::vector<uint32_t> found;
    const toml::node* node = table.get(key);
    if (node == nullptr) return found;
    if (!node->is_array()) fail(*node, fmt::format("`{}` must be a list of positions", key));
    for (const toml::node& item : *node->as_array()) {
      const std::optional<uint32_t> index = item.is_integer() ? item.value<uint32_t>() : std::nullopt;
      if (!index) fail(item, fmt::format("`{}` must be a list of positions", key));
      found.push_back(*index);
    }
    return found;
  }

  void read_resource(const toml::table& table) {
    allow_only(table, {"kind", "what", "acquire", "retain", "into", "stream", "release", "released",
                       "release_stream", "keeps_arguments", "field", "by_address", "release_arguments",
                       "reallocate", "disown", "capsule", "tiny"});
    const std::vector<std::string> releases = names(table, "release");
    if (releases.empty()) fail(table, "a resource needs `release`");
    const auto released = setting<uint32_t>(table, "released", 0);
    const uint32_t last_argument = std::max(released, position(table, "release_stream").value_or(0));
    native::Api api{
        .effect = native::Effect::Acquire,
        .kind = static_cast<native::ResourceKind>(choice(table, "kind", native::kResourceKindNames)),
        .what = setting<std::string>(table, "what", "resource"),
        .release = Symbol(releases.front()),
        .into = position(table, "into"),
        .field = Symbol(setting<std::string>(table, "field", "")),
        .stream = position(table, "stream"),
        .argument = released,
        .is_by_address = setting(table, "by_address", false),
        .release_arguments = setting(table, "release_arguments", last_argument + 1),
        .keeps_arguments = setting(table, "keeps_arguments", false),
        .is_tiny = setting(table, "tiny", false),
        .is_capsule = setting(table, "capsule", false)};
    using enum native::Effect;
    for (const native::Effect effect : {Acquire, Retain, Reallocate, Disown}) {
      api.effect = effect;
      models_.native_.add(api, names(table, native::kEffectNames[static_cast<size_t>(effect)]));
    }
    api.effect = Release;
    api.stream = position(table, "release_stream");
    models_.native_.add(api, releases);
  }

  void read_native(const toml::table& table) {
    allow_only(table, {"effect", "functions", "arguments"});
    const auto effect = static_cast<native::Effect>(choice(table, "effect", native::kEffectNames));
    if (effect <= native::Effect::Release) fail(table, "acquiring and releasing belong in a `[[resource]]`");
    models_.native_.add({.effect = effect, .taken = positions(table, "arguments")},
                        names(table, "functions"));
  }

  void read_callback(const toml::table& table) {
    allow_only(table, {"bases", "methods", "gradients", "wrapped", "returns_loss", "attached_arguments",
                       "takes_model", "takes_index", "every_epoch", "gathered_by"});
    const Callback callback{.bases = names(table, "bases"),
                            .gradients = setting(table, "gradients", true),
                            .is_wrapped = setting(table, "wrapped", false),
                            .returns_loss = setting(table, "returns_loss", false),
                            .attached_arguments = setting<uint32_t>(table, "attached_arguments", 0),
                            .takes_model = setting(table, "takes_model", false),
                            .takes_index = setting(table, "takes_index", false),
                            .is_in_every_epoch = setting(table, "every_epoch", false),
                            .gathered_by = Symbol(setting<std::string>(table, "gathered_by", ""))};
    for (const std::string& method : names(table, "methods"))
      models_.callbacks_[Symbol(method)].push_back(callback);
  }

  void read_keeper(const toml::table& table) {
    allow_only(table, {"keeps", "functions", "methods", "steps", "releases", "unless", "needs", "readers",
                       "what", "advice", "option"});
    const auto symbols = [&](std::string_view key) {
      const std::vector<std::string> texts = names(table, key);
      return std::vector<Symbol>(texts.begin(), texts.end());
    };
    Keeper& keeper =
        models_.keepers_.emplace_back(Keeper{.keeps = static_cast<Keeps>(choice(table, "keeps", kKeepsNames)),
                                             .methods = symbols("methods"),
                                             .steps = symbols("steps"),
                                             .releases = symbols("releases"),
                                             .unless = symbols("unless"),
                                             .needs = symbols("needs"),
                                             .readers = symbols("readers"),
                                             .what = setting<std::string>(table, "what", ""),
                                             .advice = setting<std::string>(table, "advice", ""),
                                             .option = setting<std::string>(table, "option", "")});
    if (keeper.what.empty() || keeper.advice.empty()) fail(table, "a keeper needs `what` and `advice`");
    for (const Symbol maker : symbols("functions")) {
      const std::string_view text = maker.text();
      models_.libraries_.emplace(text.substr(0, text.find('.')));
      models_.keeper_makers_[maker] = &keeper;
      models_.keeper_words_.insert(text.substr(text.rfind('.') + 1));
      if (keeper.keeps != Keeps::Results) continue;
      for (const Symbol release : keeper.releases) {
        const Symbol function = qualify(Symbol(text.substr(0, text.rfind('.'))), release);
        models_.keeper_releases_.insert(function);
        if (std::ranges::count(keeper.release_functions, function) == 0)
          keeper.release_functions.push_back(function);
      }
    }
  }

  void read_liveness(const toml::table& table) {
    allow_only(table, {"effect", "functions", "members", "with_arguments"});
    LivenessModel model{.effect = static_cast<LivenessEffect>(choice(table, "effect", kLivenessEffectNames))};
    if (table.contains("with_arguments")) model.with_arguments = setting(table, "with_arguments", true);
    std::vector<Symbol>& words = models_.liveness_words_[model.effect];
    for (const std::string& name : names(table, "functions")) {
      models_.function_liveness_[Symbol(name)].push_back(model);
      words.emplace_back(name.substr(name.rfind('.') + 1));
    }
    for (const std::string& name : names(table, "members")) {
      models_.member_liveness_[Symbol(name)].push_back(model);
      words.emplace_back(name);
    }
  }

  Models& models_;
  std::string_view file_name_;
};

void Models::add(std::string_view file_name, std::string_view toml) {
  try {
    ModelReader(*this, file_name).read(parse_toml(toml));
  } catch (const toml::parse_error& error) {
    throw ModelError(fmt::format("{}:{}: {}", file_name, error.source().begin.line, error.description()));
  }
  matched_.clear();
  static std::atomic<uint64_t> editions = 0;
  edition_ = ++editions;
}

}  // namespace torchleak
