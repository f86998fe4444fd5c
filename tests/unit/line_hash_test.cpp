#include "app/output/line_hash.h"

#include <gtest/gtest.h>

namespace torchleak {
namespace {

using Hashes = std::vector<std::string>;

Hashes hashes_of(const std::string& text) { return line_hashes(Source("a.py", text), false); }

// The values are those that GitHub's upload action gives.
TEST(LineHash, MatchesGithub) {
  EXPECT_EQ(hashes_of(""), Hashes{"c129715d7a2bc9a3:1"});
  const Hashes expected{"271789c17abda88f:1", "54703d4cd895b18:1", "180aee12dab6264:1", "a23a3dc5e078b07b:1"};
  EXPECT_EQ(hashes_of(" a\nb\n  \t\tc\n d"), expected);
  EXPECT_EQ(hashes_of("a\r\nb\rc\r\nd"), expected);
}

TEST(LineHash, CountsRepeats) {
  const std::string line = std::string(100, 'x') + "\n";
  const Hashes hashes = hashes_of(line + line);
  EXPECT_EQ(hashes[1], hashes[0].substr(0, hashes[0].size() - 1) + "2");
}

}  // namespace
}  // namespace torchleak
