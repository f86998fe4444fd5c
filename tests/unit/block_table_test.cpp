#include "runner/probe/block_table.h"

#include <gtest/gtest.h>

#include <map>

namespace torchleak::probe {
namespace {

TEST(BlockTable, AgreesWithAMap) {
  BlockTable table;
  std::map<uint64_t, uint64_t> sizes;
  for (uint64_t turn = 1; turn < 200'000; ++turn) {
    const uint64_t address = 64 * (1 + scatter(turn * turn) % 10'000);
    if (const auto known = sizes.find(address); known != sizes.end()) {
      ASSERT_EQ(table.erase(address).size, known->second);
      sizes.erase(known);
    } else {
      ASSERT_EQ(table.find(address).address, 0);
      ASSERT_TRUE(table.insert({.address = address, .size = turn}));
      sizes[address] = turn;
    }
  }
}

TEST(BlockTable, ItsSizeFollowsTheLiveBlocks) {
  BlockTable table;
  table.insert({.address = 1});
  const size_t capacity = table.capacity();
  for (uint64_t address = 2; address < 1'000'000; ++address) {
    table.insert({.address = address});
    table.erase(address - 1);
  }
  EXPECT_EQ(table.capacity(), capacity);
}

}  // namespace
}  // namespace torchleak::probe
