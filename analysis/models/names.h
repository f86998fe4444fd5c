// The names that a library's protocols and options have. rules/models/names.toml gives them.
#pragma once

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "core/symbol.h"

namespace torchleak {

struct LibraryNames {
  Symbol forward;
  Symbol backward;
  Symbol setup_context;
  Symbol apply;
  Symbol training_step;
  Symbol module_base;
  Symbol no_grad;
  Symbol enable_grad;
  Symbol indices;
  Symbol training;
  Symbol loss;
  Symbol logits;
  Symbol epoch;
  Symbol cpu;
  Symbol unreduced;
  Symbol hook;
  Symbol dtype;
  Symbol assign;
  Symbol out;
  Symbol device;
  Symbol copy;
  Symbol map_location;
  Symbol device_map;
  Symbol no_device;
  Symbol requires_grad;
  Symbol create_graph;
  Symbol retain_graph;
  Symbol keep_vars;
  Symbol reduction;
  Symbol with_kwargs;
  Symbol cache_size;
  Symbol max_length;
  Symbol add_axis;
  Symbol torch_namespace;
  Symbol native_empty;
  Symbol data_pointer;
  Symbol saved_data;
  // The beginnings of the names of Python packages.
  std::vector<std::string> torch_packages;
  std::vector<std::string> other_frameworks;
  // The beginnings of the device maps that may spread a model.
  std::vector<std::string> spreading_maps;
  // The beginnings of native names.
  std::vector<std::string> native_libraries;
  std::vector<std::string> module_setups;
  std::vector<std::string> module_macros;
  std::vector<std::string> emplacers;
  // Words in native names.
  std::vector<std::string> creating_words;
  std::vector<std::string> destroying_words;
  std::vector<std::string> adopting_words;
  std::vector<std::string> device_words;
  std::vector<std::string> capsule_words;
};

// As model files spell them.
inline constexpr auto kNameKeys = std::to_array<std::pair<std::string_view, Symbol LibraryNames::*>>({
    {"forward-method", &LibraryNames::forward},
    {"backward-method", &LibraryNames::backward},
    {"setup-context-method", &LibraryNames::setup_context},
    {"apply-method", &LibraryNames::apply},
    {"training-step-method", &LibraryNames::training_step},
    {"module-class", &LibraryNames::module_base},
    {"no-grad-function", &LibraryNames::no_grad},
    {"enable-grad-function", &LibraryNames::enable_grad},
    {"indices-attribute", &LibraryNames::indices},
    {"training-attribute", &LibraryNames::training},
    {"loss-key", &LibraryNames::loss},
    {"epoch-attribute", &LibraryNames::epoch},
    {"logits-attribute", &LibraryNames::logits},
    {"host-device", &LibraryNames::cpu},
    {"no-reduction", &LibraryNames::unreduced},
    {"hook-keyword", &LibraryNames::hook},
    {"dtype-keyword", &LibraryNames::dtype},
    {"assign-keyword", &LibraryNames::assign},
    {"out-keyword", &LibraryNames::out},
    {"device-keyword", &LibraryNames::device},
    {"copy-keyword", &LibraryNames::copy},
    {"map-location-keyword", &LibraryNames::map_location},
    {"device-map-keyword", &LibraryNames::device_map},
    {"empty-device", &LibraryNames::no_device},
    {"requires-grad-keyword", &LibraryNames::requires_grad},
    {"create-graph-keyword", &LibraryNames::create_graph},
    {"retain-graph-keyword", &LibraryNames::retain_graph},
    {"keep-vars-keyword", &LibraryNames::keep_vars},
    {"reduction-keyword", &LibraryNames::reduction},
    {"with-kwargs-keyword", &LibraryNames::with_kwargs},
    {"cache-size-keyword", &LibraryNames::cache_size},
    {"max-length-keyword", &LibraryNames::max_length},
    {"add-axis-method", &LibraryNames::add_axis},
    {"native-namespace", &LibraryNames::torch_namespace},
    {"native-empty-method", &LibraryNames::native_empty},
    {"native-data-method", &LibraryNames::data_pointer},
    {"native-saved-data", &LibraryNames::saved_data},
});

inline constexpr auto kPrefixKeys =
    std::to_array<std::pair<std::string_view, std::vector<std::string> LibraryNames::*>>({
        {"torch-package-prefixes", &LibraryNames::torch_packages},
        {"other-framework-prefixes", &LibraryNames::other_frameworks},
        {"spreading-map-prefixes", &LibraryNames::spreading_maps},
        {"native-library-prefixes", &LibraryNames::native_libraries},
        {"native-setup-prefixes", &LibraryNames::module_setups},
        {"native-module-macros", &LibraryNames::module_macros},
        {"native-emplace-prefixes", &LibraryNames::emplacers},
        {"native-creating-words", &LibraryNames::creating_words},
        {"native-destroying-words", &LibraryNames::destroying_words},
        {"native-adopting-words", &LibraryNames::adopting_words},
        {"native-device-words", &LibraryNames::device_words},
        {"native-capsule-words", &LibraryNames::capsule_words},
    });

inline bool starts_with_any(Symbol name, const std::vector<std::string>& prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](const std::string& prefix) { return name.text().starts_with(prefix); });
}

}  // namespace torchleak
