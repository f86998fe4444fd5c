// What the source shows of a block's size.
#pragma once

#include "checks/native/lost_resource.h"

namespace torchleak {

// From `new` or `malloc`, outside a loop: one struct, or at most 1 KiB.
bool is_small_host_block(const native::Acquisition& acquisition, const LibraryNames& names);
// A small host block with an entry for each device, stream or rank.
bool is_table_of_devices(const native::Acquisition& acquisition, const LibraryNames& names);
// Its size is one `sizeof`, whatever kind of memory it is.
bool is_one_struct(const native::Acquisition& acquisition);
bool is_one_number(const native::Acquisition& acquisition);

}  // namespace torchleak
