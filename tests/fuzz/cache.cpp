// Behind the checksum, the readers of the index and of the IR still stay inside their bytes.
#include "app/cache/index.h"
#include "core/bytes.h"
#include "core/ir_bytes.h"
#include "tests/fuzz/fuzz.h"

namespace {

template <typename Decode>
void try_reading(const std::string& bytes, Decode decode) {
  std::string again;
  try {
    again = encode(decode(bytes));
  } catch (const torchleak::DamagedBytes&) {
    return;
  }
  require(encode(decode(again)) == again);
}

}  // namespace

void try_input(const std::string& bytes) {
  try_reading(bytes, torchleak::decode_index);
  try_reading(bytes, torchleak::ir::decode);
}
