// Reads and changes the slots through which a loaded library calls the functions of others.
#pragma once

#include <link.h>

#include <span>

namespace torchleak::probe {

struct Slot {
  void** address = nullptr;
  // The loader has taken away the right to write it.
  bool is_read_only = false;

  void* target() const { return __atomic_load_n(address, __ATOMIC_ACQUIRE); }
  // Other threads may be calling through it. False if its page cannot be written.
  bool point_to(void* function) const;
};

class ImportTable {
 public:
  explicit ImportTable(const dl_phdr_info& library);

  // Calls `visit` with the name and the slot of each imported symbol.
  void for_each(const auto& visit) const {
    for (const Relocations relocations : {calls_, data_}) {
      for (const Elf64_Rela& relocation : relocations) {
        if (const char* name = imported_by(relocation)) visit(name, slot_of(relocation));
      }
    }
  }

 private:
  using Relocations = std::span<const Elf64_Rela>;

  // Null for a relocation that fills no slot.
  const char* imported_by(const Elf64_Rela& relocation) const;
  Slot slot_of(const Elf64_Rela& relocation) const;

  uint64_t bias_;
  uint64_t read_only_begin_ = 0;
  uint64_t read_only_end_ = 0;
  const Elf64_Sym* symbols_ = nullptr;
  const char* names_ = nullptr;
  Relocations calls_;
  // A library that was built with -fno-plt calls through these.
  Relocations data_;
};

}  // namespace torchleak::probe
