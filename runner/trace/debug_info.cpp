#include "runner/trace/debug_info.h"

#ifdef TORCHLEAK_HAS_LIBDW

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>

#include <cstring>
#include <filesystem>
#include <memory>

#include "runner/trace/debug_link.h"
#include "runner/trace/function_name.h"

namespace torchleak::runner {
namespace {

namespace fs = std::filesystem;

// By their address in the debug information.
using Frames = std::map<Dwarf_Addr, NativeFrame*>;

// dwfl_standard_find_debuginfo would go on to ask the servers in DEBUGINFOD_URLS.
int find_local_debug_file(Dwfl_Module* module, void** data, const char* name, Dwarf_Addr base,
                          const char* library, const char* link, GElf_Word checksum, char** found) {
  const int by_id = dwfl_build_id_find_debuginfo(module, data, name, base, library, link, checksum, found);
  if (by_id >= 0 || library == nullptr || link == nullptr) return by_id;
  const fs::path file = linked_debug_file(library, link, checksum);
  if (file.empty()) return -1;
  std::free(*found);
  *found = strdup(file.c_str());
  return open(file.c_str(), O_RDONLY | O_CLOEXEC);
}

class Library {
 public:
  explicit Library(const std::string& path) {
    std::error_code ignored;
    if (session_ == nullptr || !fs::is_regular_file(path, ignored)) return;
    // With no bias, so that its addresses are the trace's offsets.
    module_ = dwfl_report_elf(session_.get(), path.c_str(), path.c_str(), -1, 0, true);
    dwfl_report_end(session_.get(), nullptr, nullptr);
  }

  void name_functions(std::map<uint64_t, NativeFrame>& frames) const {
    // One pass for all frames: dwfl_module_addrname takes one for each, and torch has half a million symbols.
    const int count = module_ == nullptr ? 0 : dwfl_module_getsymtab(module_);
    for (int index = 0; index < count; ++index) {
      GElf_Sym symbol;
      GElf_Addr begin = 0;
      const char* name = dwfl_module_getsym_info(module_, index, &symbol, &begin, nullptr, nullptr, nullptr);
      if (name == nullptr || GELF_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      for (auto at = frames.lower_bound(begin); at != frames.end() && at->first - begin < symbol.st_size;
           ++at)
        at->second.function = function_name(name);
    }
  }

  // Calls `visit` with each compilation unit, and what to subtract from an offset to get an address in it.
  void for_each_unit(const auto& visit) const {
    Dwarf_Addr bias = 0;
    for (Dwarf_Die* unit = nullptr; module_ != nullptr && (unit = dwfl_module_nextcu(module_, unit, &bias));)
      visit(*unit, bias);
  }

 private:
  static constexpr Dwfl_Callbacks kCallbacks{.find_debuginfo = find_local_debug_file,
                                             .section_address = dwfl_offline_section_address};

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_{dwfl_begin(&kCallbacks), dwfl_end};
  Dwfl_Module* module_ = nullptr;
};

void for_each_range(Dwarf_Die& entry, const auto& visit) {
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &begin, &end)) > 0;) {
    // Code that the linker dropped is left at 0.
    if (begin != 0 && begin < end) visit(begin, end);
  }
}

std::string path_in(Dwarf_Die& unit, const char* file) {
  Dwarf_Attribute attribute;
  const char* folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
  // A relative folder, as -fdebug-prefix-map leaves, is already part of the name.
  const bool is_rooted = folder != nullptr && *folder == '/';
  return (is_rooted ? fs::path(folder) / file : fs::path(file)).lexically_normal().string();
}

std::optional<SourceLine> call_site_of(Dwarf_Die& call, Dwarf_Die& unit) {
  Dwarf_Attribute attribute;
  Dwarf_Word file = 0;
  Dwarf_Word line = 0;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr(&call, DW_AT_call_file, &attribute), &file) != 0 ||
      dwarf_formudata(dwarf_attr(&call, DW_AT_call_line, &attribute), &line) != 0 || line == 0 ||
      dwarf_getsrcfiles(&unit, &files, nullptr) != 0)
    return std::nullopt;
  const char* name = dwarf_filesrc(files, file, nullptr, nullptr);
  if (name == nullptr) return std::nullopt;
  return SourceLine{path_in(unit, name), static_cast<uint32_t>(line)};
}

// Innermost first. dwarf_getscopes would walk the unit for each frame, and miss what lies in a namespace.
void add_inlined_calls(Dwarf_Die& parent, Dwarf_Die& unit, const Frames& frames) {
  Dwarf_Die entry;
  for (int status = dwarf_child(&parent, &entry); status == 0; status = dwarf_siblingof(&entry, &entry)) {
    add_inlined_calls(entry, unit, frames);
    if (dwarf_tag(&entry) != DW_TAG_inlined_subroutine) continue;
    for_each_range(entry, [&](Dwarf_Addr begin, Dwarf_Addr end) {
      for (auto at = frames.lower_bound(begin); at != frames.end() && at->first < end; ++at) {
        if (const auto line = call_site_of(entry, unit)) at->second->lines.push_back(*line);
      }
    });
  }
}

void add_lines(Dwarf_Die& unit, const Frames& frames) {
  for (const auto& [address, frame] : frames) {
    Dwarf_Line* line = dwarf_getsrc_die(&unit, address);
    const char* file = line == nullptr ? nullptr : dwarf_linesrc(line, nullptr, nullptr);
    if (int number = 0; file != nullptr && dwarf_lineno(line, &number) == 0 && number > 0)
      frame->lines.push_back({path_in(unit, file), static_cast<uint32_t>(number)});
  }
  // With -gsplit-dwarf the entries are in another file.
  uint8_t type = 0;
  Dwarf_Die split{};
  dwarf_cu_info(unit.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
  add_inlined_calls(type == DW_UT_skeleton && split.addr != nullptr ? split : unit, unit, frames);
}

}  // namespace

bool has_libdw() { return true; }

void read_frames(const std::string& library, std::map<uint64_t, NativeFrame>& frames) {
  const Library file(library);
  file.name_functions(frames);
  // By each unit's own ranges, since Clang writes no .debug_aranges for libdw to look them up in.
  file.for_each_unit([&](Dwarf_Die& unit, Dwarf_Addr bias) {
    Frames inside;
    for_each_range(unit, [&](Dwarf_Addr begin, Dwarf_Addr end) {
      for (auto at = frames.lower_bound(begin + bias); at != frames.end() && at->first < end + bias; ++at) {
        // Several units can claim the one copy of a template.
        if (at->second.lines.empty()) inside[at->first - bias] = &at->second;
      }
    });
    if (!inside.empty()) add_lines(unit, inside);
  });
}

std::set<std::string> read_sources(const std::string& library) {
  std::set<std::string> paths;
  Library(library).for_each_unit([&](Dwarf_Die& unit, Dwarf_Addr) {
    Dwarf_Files* files = nullptr;
    size_t count = 0;
    if (dwarf_getsrcfiles(&unit, &files, &count) != 0) return;
    for (size_t index = 0; index < count; ++index) {
      if (const char* name = dwarf_filesrc(files, index, nullptr, nullptr)) paths.insert(path_in(unit, name));
    }
  });
  return paths;
}

}  // namespace torchleak::runner

#else

namespace torchleak::runner {

bool has_libdw() { return false; }
void read_frames(const std::string&, std::map<uint64_t, NativeFrame>&) {}
std::set<std::string> read_sources(const std::string&) { return {}; }

}  // namespace torchleak::runner

#endif
