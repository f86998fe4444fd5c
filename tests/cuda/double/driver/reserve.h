// The memory behind one pool, and the rule for reusing it: a freed block serves only work that must come
// after the free, until the free has completed.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "tests/cuda/double/driver/timeline.h"

namespace cuda_double {

class Reserve {
 public:
  // Gives 0 when the device is full.
  CUdeviceptr take(std::size_t bytes, const Point& when);
  // Gives the size that was asked for, or nothing if the block is not from this reserve.
  std::optional<std::size_t> put_back(CUdeviceptr address, const Point& when);
  // Unmaps idle chunks until no more than `bytes` are left. Says whether there were any.
  bool shrink_to(std::size_t bytes);

  std::size_t reserved_bytes() const { return reserved_bytes_; }
  std::size_t used_bytes() const { return used_bytes_; }

 private:
  struct Block {
    CUdeviceptr address;
    std::size_t bytes;
    std::size_t used_bytes = 0;
    Point freed;
  };
  // The blocks of one mapping, in order and without gaps.
  using Chunk = std::vector<Block>;

  static CUdeviceptr cut(Chunk& chunk, std::size_t bytes, const Point& when);

  std::vector<Chunk> chunks_;
  std::size_t reserved_bytes_ = 0;
  std::size_t used_bytes_ = 0;
};

}  // namespace cuda_double
