// Reading model files: what is refused, and which entry wins.
#include "analysis/models/models.h"

#include <gtest/gtest.h>

namespace torchleak {
namespace {

constexpr std::string_view kVersionLine = "version = 1\n";

std::string error_in(std::string_view toml) {
  try {
    Models(kNewestKnownTorch).add("mine.toml", toml);
  } catch (const ModelError& error) {
    return error.what();
  }
  return "no error";
}

std::string versioned(std::string_view tables) { return std::string(kVersionLine).append(tables); }

std::string_view effect_of(const Api* api) {
  return api != nullptr ? kEffectNames[static_cast<size_t>(api->effect)] : "not modelled";
}

TEST(ModelReader, RequiresTheFormatVersion) {
  EXPECT_EQ(error_in(""), "mine.toml:1: expected `version = 1`");
  EXPECT_EQ(error_in("version = 2"), "mine.toml:1: expected `version = 1`");
  EXPECT_EQ(error_in(kVersionLine), "no error");
}

TEST(ModelReader, ErrorsNameTheFileTheLineAndTheMistake) {
  const std::vector<std::pair<std::string_view, std::string>> cases{
      {"[[apis]]", "2: unknown key `apis`"},
      {"[api]", "2: expected `[[api]]` tables"},
      {"[[api]]\neffect = 'teleport'", "2: unknown effect `teleport`"},
      {"[[api]]\nfunctions = ['a']", "2: this table needs `effect`"},
      {"[[api]]\neffect = 3", "3: `effect` has the wrong type"},
      {"[[api]]\neffect = 'view'\nmethod = ['a']", "4: unknown key `method`"},
      {"[[api]]\neffect = 'view'\non = 'tensors'", "2: unknown on `tensors`"},
      {"[[api]]\neffect = 'view'\nsaves = 'no'", "4: `saves` has the wrong type"},
      {"[[api]]\neffect = 'view'\nargument = -1", "4: `argument` has the wrong type"},
      {"[[api]]\neffect = 'view'\nfunctions = 'a'", "4: `functions` must be a list of names"},
      {"[[api]]\neffect = 'view'\nmethods = ['a', 1]", "4: `methods` must be a list of names"},
      {"[[api]]\neffect = 'view'\nsince = 2.1", "4: `since` has the wrong type"},
      {"[[api]]\neffect = 'view'\nuntil = 'new'", "2: `until` must be a torch version such as \"2.1\""},
      {"[[callback]]\nbase = ['a']", "3: unknown key `base`"},
      {"[[behavior]]\nname = 'odd'\nuntil = '2.0'", "2: unknown name `odd`"},
  };
  for (const auto& [tables, message] : cases) EXPECT_EQ(error_in(versioned(tables)), "mine.toml:" + message);
}

TEST(ModelReader, BadTomlIsAModelErrorToo) {
  const std::string error = error_in(versioned("\n[[api]\n"));
  EXPECT_TRUE(error.starts_with("mine.toml:3: ")) << error;
}

TEST(Models, AnExactNameBeatsAPatternAndALongerPatternAShorterOne) {
  Models models(kNewestKnownTorch);
  models.add("mine.toml", versioned(R"(api = [
    {effect = "plain", functions = ["lib.*"]},
    {effect = "view", in = "lib", functions = ["ops.cut"]},
    {effect = "copy", functions = ["lib.ops.c*"]}])"));
  EXPECT_EQ(effect_of(models.function(Symbol("lib.ops.cut"))), "view");
  EXPECT_EQ(effect_of(models.function(Symbol("lib.ops.clone"))), "copy");
  EXPECT_EQ(effect_of(models.function(Symbol("lib.ops.size"))), "plain");
  EXPECT_EQ(effect_of(models.function(Symbol("library.size"))), "not modelled");
}

TEST(Models, ALaterFileChangesAnswersAlreadyGiven) {
  Models models(kNewestKnownTorch);
  EXPECT_EQ(effect_of(models.function(Symbol("torch.cat"))), "compute");
  EXPECT_EQ(effect_of(models.function(Symbol("lib.size"))), "not modelled");
  models.add("mine.toml", versioned(R"(api = [{effect = "plain", functions = ["torch.cat", "lib.*"]}])"));
  EXPECT_EQ(effect_of(models.function(Symbol("torch.cat"))), "plain");
  EXPECT_EQ(effect_of(models.function(Symbol("lib.size"))), "plain");
}

TEST(Models, SinceIsInclusiveAndUntilIsNot) {
  const auto applies_in = [](TorchVersion version) {
    Models models(version);
    models.add(
        "mine.toml",
        versioned(R"(api = [{effect = "view", functions = ["lib.f"], since = "1.10", until = "2.1"}])"));
    return models.function(Symbol("lib.f")) != nullptr;
  };
  EXPECT_FALSE(applies_in({1, 9}));
  EXPECT_TRUE(applies_in({1, 10}));
  EXPECT_TRUE(applies_in({2, 0}));
  EXPECT_FALSE(applies_in({2, 1}));
}

TEST(Models, AnUnknownReceiverGetsTheLikeliestMeaning) {
  Models models(kNewestKnownTorch);
  models.add("mine.toml", versioned(R"(api = [
    {effect = "clear", on = "container", methods = ["fold_up"], known_only = true},
    {effect = "eval", on = "module", methods = ["fold_up"]},
    {effect = "view", on = "tensor", methods = ["fold_up"]}])"));
  const Symbol name("fold_up");
  EXPECT_EQ(effect_of(models.method(name, std::nullopt)), "eval");
  EXPECT_EQ(effect_of(models.method(name, Receiver::Container)), "clear");
  EXPECT_EQ(effect_of(models.method(name, Receiver::Tensor)), "view");
  EXPECT_EQ(effect_of(models.method(name, Receiver::Optimizer)), "not modelled");
}

}  // namespace
}  // namespace torchleak
