#include "tests/cuda/double/driver/reserve.h"

#include <algorithm>
#include <utility>

#include "tests/cuda/double/driver/memory.h"

namespace cuda_double {

// Takes the first run of reusable blocks that is long enough.
CUdeviceptr Reserve::cut(Chunk& chunk, std::size_t bytes, const Point& when) {
  const std::size_t needed = round_up(bytes, 512);
  auto first = chunk.begin();
  for (auto last = first; last != chunk.end(); ++last) {
    if (last->used_bytes != 0 || !(comes_after(when, last->freed) || is_reached(last->freed))) {
      first = last + 1;
      continue;
    }
    const CUdeviceptr start = first->address;
    const std::size_t length = last->address + last->bytes - start;
    if (length < needed) continue;
    last->address = start + needed;
    last->bytes = length - needed;
    const auto rest = chunk.erase(first, last->bytes == 0 ? last + 1 : last);
    chunk.insert(rest, {start, needed, bytes});
    return start;
  }
  return 0;
}

CUdeviceptr Reserve::take(std::size_t bytes, const Point& when) {
  if (bytes > device_bytes) return 0;
  CUdeviceptr address = 0;
  for (auto chunk = chunks_.begin(); !address && chunk != chunks_.end(); ++chunk)
    address = cut(*chunk, bytes, when);
  if (!address) {
    const std::size_t growth = round_up(bytes, pool_granularity);
    const CUdeviceptr start = map_pages(growth);
    if (!start) return 0;
    reserved_bytes_ += growth;
    address = cut(chunks_.emplace_back(1, Block{start, growth}), bytes, when);
  }
  used_bytes_ += bytes;
  return address;
}

std::optional<std::size_t> Reserve::put_back(CUdeviceptr address, const Point& when) {
  for (Chunk& chunk : chunks_) {
    const auto block = std::ranges::lower_bound(chunk, address, {}, &Block::address);
    if (block == chunk.end() || block->address != address || block->used_bytes == 0) continue;
    block->freed = when;
    used_bytes_ -= block->used_bytes;
    return std::exchange(block->used_bytes, 0);
  }
  return std::nullopt;
}

bool Reserve::shrink_to(std::size_t bytes) {
  const auto is_idle = [](const Block& block) { return block.used_bytes == 0 && is_reached(block.freed); };
  const auto unmap_if_spare = [&](const Chunk& chunk) {
    if (reserved_bytes_ <= bytes || !std::ranges::all_of(chunk, is_idle)) return false;
    const std::size_t length = chunk.back().address + chunk.back().bytes - chunk.front().address;
    unmap_pages(chunk.front().address, length);
    reserved_bytes_ -= length;
    return true;
  };
  return std::erase_if(chunks_, unmap_if_spare) != 0;
}

}  // namespace cuda_double
