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
    const Parts& parts = program.outline(*file).parts;
    visit(*file, parts, remark.range.begin);
    visit(*file, parts, remark.range.end);
  };
  visit_both(finding.main);
  visit_both(finding.holder_site);
  std::ranges::for_each(finding.trace, visit_both);
  std::ranges::for_each(finding.edits, visit_both);
}

}  // namespace

AnchoredFinding anchor(const Finding& finding, const Program& program, std::vector<const Code*>& enclosing) {
  AnchoredFinding anchored{store(finding)};
  for_each_offset(anchored.relative, program, [&](uint32_t file, const Parts& parts, uint32_t& offset) {
    const Part& part = parts.list[anchored.parts.emplace_back(parts.last_begun_at(offset))];
    if (offset < part.stretch.end) enclosing.push_back(&program.codes_of(file)[part.first.index()]);
    offset -= part.stretch.end;
  });
  return anchored;
}

StoredFinding locate(const AnchoredFinding& anchored, const Program& program) {
  StoredFinding finding = anchored.relative;
  auto part = anchored.parts.begin();
  for_each_offset(finding, program, [&](uint32_t, const Parts& parts, uint32_t& offset) {
    offset += parts.list[*part++].stretch.end;
  });
  return finding;
}

}  // namespace torchleak
