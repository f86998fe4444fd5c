#include "runner/late_probe/import_table.h"

#include <sys/mman.h>
#include <unistd.h>

#include <array>

namespace torchleak::probe {
namespace {

#ifdef __aarch64__
constexpr std::array<uint32_t, 2> kSlotTypes{R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT};
#else
constexpr std::array<uint32_t, 2> kSlotTypes{R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT};
#endif

template <typename Type>
Type* at(uint64_t address) {
  return reinterpret_cast<Type*>(address);  // NOLINT(performance-no-int-to-ptr): ELF gives numbers
}

uint64_t page_of(uint64_t address) { return address - address % static_cast<uint64_t>(getpagesize()); }

}  // namespace

bool Slot::point_to(void* function) const {
  void* page = at<void>(page_of(reinterpret_cast<uint64_t>(address)));
  if (is_read_only && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return false;
  __atomic_store_n(address, function, __ATOMIC_RELEASE);
  if (is_read_only) mprotect(page, 1, PROT_READ);
  return true;
}

ImportTable::ImportTable(const dl_phdr_info& library) : bias_(library.dlpi_addr) {
  std::array<uint64_t, DT_NUM> values{};
  for (const Elf64_Phdr& segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    const uint64_t begin = bias_ + segment.p_vaddr;
    if (segment.p_type == PT_GNU_RELRO) {
      read_only_begin_ = page_of(begin);
      read_only_end_ = page_of(begin + segment.p_memsz);
    }
    if (segment.p_type != PT_DYNAMIC) continue;
    for (const auto* entry = at<const Elf64_Dyn>(begin); entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag > 0 && entry->d_tag < DT_NUM) values[entry->d_tag] = entry->d_un.d_val;
    }
  }
  // The loader adds the bias itself, unless the section cannot be written.
  const auto address_of = [&](size_t tag) { return values[tag] < bias_ ? values[tag] + bias_ : values[tag]; };
  symbols_ = at<const Elf64_Sym>(address_of(DT_SYMTAB));
  names_ = at<const char>(address_of(DT_STRTAB));
  calls_ = {at<const Elf64_Rela>(address_of(DT_JMPREL)), values[DT_PLTRELSZ] / sizeof(Elf64_Rela)};
  data_ = {at<const Elf64_Rela>(address_of(DT_RELA)), values[DT_RELASZ] / sizeof(Elf64_Rela)};
}

const char* ImportTable::imported_by(const Elf64_Rela& relocation) const {
  const uint32_t type = ELF64_R_TYPE(relocation.r_info);
  if (type != kSlotTypes[0] && type != kSlotTypes[1]) return nullptr;
  return names_ + symbols_[ELF64_R_SYM(relocation.r_info)].st_name;
}

Slot ImportTable::slot_of(const Elf64_Rela& relocation) const {
  const uint64_t address = bias_ + relocation.r_offset;
  return {at<void*>(address), read_only_begin_ <= address && address < read_only_end_};
}

}  // namespace torchleak::probe
