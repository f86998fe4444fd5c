// A project in memory, with all that the analysis shares.
#pragma once

#include <map>
#include <set>

#include "analysis/python/summaries/summaries.h"
#include "frontends/python/frontend.h"

namespace torchleak {

// By path.
using Files = std::map<std::string, std::string>;
using Names = std::set<std::string>;

class LoweredProject {
 public:
  explicit LoweredProject(const Files& files)
      : program(lowered(files),
                {.outline = [this](uint32_t file) -> const Outline& { return files_[file].outline; },
                 .unit = [this](uint32_t file) -> const Unit& { return files_[file].unit; }}) {}

  // By its dotted name. Only its own file is opened.
  const Code& code(std::string_view name) const {
    for (uint32_t file = 0; file < files_.size(); ++file) {
      for (const Code& code : program.codes_of(file)) {
        if (name_of(code) == name) return program.open(code);
      }
    }
    throw std::invalid_argument("no function " + std::string(name));
  }

  std::string name_of(const Code& code) const {
    const ir::Function& function = files_[code.file].unit.ir.functions[code.index];
    return std::string(qualify(code.package->name, function.qualified_name).text());
  }

  Names opened() const {
    Names paths;
    for (const Unit* unit : program.opened_units()) paths.insert(unit->source.path());
    return paths;
  }

 private:
  struct File {
    Unit unit;
    Outline outline;
    WordSet words;
  };

  std::vector<ProgramFile> lowered(const Files& texts) {
    std::vector<ProgramFile> all;
    for (const auto& [path, text] : texts) {
      File& file = files_.emplace_back(File{.unit = {Source(path, text)}, .words = words_in(text)});
      file.unit.ir = python::lower(file.unit.source);
      file.outline = outline_of(file.unit.source, file.unit.ir);
      all.push_back({.path = Symbol(path), .content = digest_of(text), .words = &file.words});
    }
    return all;
  }

  std::deque<File> files_;

 public:
  static const Models& models() {
    static const Models newest(kNewestKnownTorch);
    return newest;
  }

  Program program;
  Index index{program, models()};
  Summaries summaries{index};
  Knowledge knowledge{program, models(), index, summaries};
};

}  // namespace torchleak
