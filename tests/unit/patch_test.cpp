// Edits applied to text, and shown as the hunks that `diff -u` would print.
#include "app/fix/patch.h"

#include <gtest/gtest.h>

namespace torchleak {
namespace {

constexpr const char* kAlphabet = "a\nb\nc\nd\ne\nf\ng\nh\ni\nj\nk\nl\nm\nn\n";

Edit edit(uint32_t begin, uint32_t end, const char* text) {
  return {.location = {.range = {begin, end}}, .text = text};
}

// Where the letter's line starts in `kAlphabet`.
uint32_t at(char letter) { return static_cast<uint32_t>(2 * (letter - 'a')); }

Edit change(char letter, const char* text) { return edit(at(letter), at(letter) + 1, text); }

std::string hunks(const char* text, const std::vector<Edit>& edits) {
  return unified_hunks(Source("a.py", text), edits);
}

TEST(Patch, EditsUseOffsetsInTheOriginalText) {
  const Source source("a.py", "x; total += loss; y");
  const std::vector edits{edit(3, 8, "t"), edit(12, 12, "float("), edit(16, 16, ")"), edit(16, 17, "")};
  EXPECT_EQ(edited_text(source, {3, 17}, edits), "t += float(loss)");
  EXPECT_EQ(edited_text(source, {3, 8}, {}), "total");
}

TEST(Patch, AHunkHasThreeLinesOfContextWhereTheFileHasThem) {
  EXPECT_EQ(hunks(kAlphabet, {change('f', "F")}), "@@ -3,7 +3,7 @@\n c\n d\n e\n-f\n+F\n g\n h\n i\n");
  EXPECT_EQ(hunks("a\nb\n", {change('a', "A")}), "@@ -1,2 +1,2 @@\n-a\n+A\n b\n");
  EXPECT_EQ(hunks(kAlphabet, {}), "");
}

TEST(Patch, WholeLinesComeAndGoWithoutTouchingTheirNeighbours) {
  EXPECT_EQ(hunks("a\nb\n", {edit(at('b'), at('b'), "new\n")}), "@@ -1,2 +1,3 @@\n a\n+new\n b\n");
  EXPECT_EQ(hunks("a\nb\n", {edit(at('c'), at('c'), "new\n")}), "@@ -1,2 +1,3 @@\n a\n b\n+new\n");
  EXPECT_EQ(hunks("a\nb\nc\n", {edit(at('b'), at('c'), "")}), "@@ -1,3 +1,2 @@\n a\n-b\n c\n");
}

TEST(Patch, EditsOnOneLineChangeItOnce) {
  EXPECT_EQ(hunks("a\nb\n", {edit(0, 0, "f("), edit(1, 1, ")")}), "@@ -1,2 +1,2 @@\n-a\n+f(a)\n b\n");
}

TEST(Patch, ChangesShareAHunkWhenTheirContextsTouch) {
  EXPECT_EQ(hunks(kAlphabet, {change('a', "A"), change('h', "H")}),
            "@@ -1,11 +1,11 @@\n-a\n+A\n b\n c\n d\n e\n f\n g\n-h\n+H\n i\n j\n k\n");
}

TEST(Patch, ALaterHunkCountsTheLinesAddedBeforeIt) {
  EXPECT_EQ(hunks(kAlphabet, {change('a', "A\nA"), change('i', "I")}),
            "@@ -1,4 +1,5 @@\n-a\n+A\n+A\n b\n c\n d\n"
            "@@ -6,7 +7,7 @@\n f\n g\n h\n-i\n+I\n j\n k\n l\n");
}

TEST(Patch, AMissingFinalLineEndIsMarked) {
  EXPECT_EQ(hunks("a", {edit(1, 1, "\nb")}),
            "@@ -1,1 +1,2 @@\n-a\n\\ No newline at end of file\n+a\n+b\n\\ No newline at end of file\n");
}

TEST(Patch, OnlyALineFeedEndsALineForPatchTools) {
  EXPECT_EQ(hunks("a\r\nb\r\n", {edit(3, 4, "B")}), "@@ -1,2 +1,2 @@\n a\r\n-b\r\n+B\r\n");
  EXPECT_EQ(hunks("a\rb\n", {edit(2, 3, "B")}), "@@ -1,1 +1,1 @@\n-a\rb\n+a\rB\n");
}

}  // namespace
}  // namespace torchleak
