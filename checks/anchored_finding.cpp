#include "checks/anchored_finding.h"

#include <algorithm>
#include <stdexcept>

namespace torchleak {
namespace {

template <typename Visit>
void for_each_offset(StoredFinding& finding, const Program& program, Visit visit) {
  const auto visit_both = [&](StoredFinding::Remark& remark) {
    const std::optional<uint32_t> file = program.file_named(remark.path);
    if (!file) throw std::logic_error("a finding points out of its program");
    visit(*file, remark.range.begin);
    visit(*file, remark.range.end);
  };
  visit_both(finding.main);
  visit_both(finding.holder_site);
  std::ranges::for_each(finding.trace, visit_both);
  std::ranges::for_each(finding.edits, visit_both);
}

}  // namespace

AnchoredOffset anchor(uint32_t file, uint32_t offset, const Program& program,
                      std::vector<const Code*>& enclosing) {
  const Parts& parts = program.outline(file).parts;
  const uint32_t number = parts.last_begun_at(offset);
  const Part& part = parts.list[number];
  if (offset < part.stretch.end) enclosing.push_back(&program.codes_of(file)[part.first.index()]);
  return {number, offset - part.stretch.end};
}

uint32_t locate(uint32_t file, AnchoredOffset anchored, const Program& program) {
  return program.outline(file).parts.list[anchored.part].stretch.end + anchored.distance;
}

AnchoredFinding anchor(const Finding& finding, const Program& program, std::vector<const Code*>& enclosing) {
  AnchoredFinding anchored{store(finding)};
  for_each_offset(anchored.relative, program, [&](uint32_t file, uint32_t& offset) {
    const auto [part, distance] = anchor(file, offset, program, enclosing);
    anchored.parts.push_back(part);
    offset = distance;
  });
  return anchored;
}

StoredFinding locate(const AnchoredFinding& anchored, const Program& program) {
  StoredFinding finding = anchored.relative;
  auto part = anchored.parts.begin();
  for_each_offset(finding, program, [&](uint32_t file, uint32_t& offset) {
    offset = locate(file, {*part++, offset}, program);
  });
  return finding;
}

}  // namespace torchleak
