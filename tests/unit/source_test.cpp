// Byte offsets to lines and columns, whatever the line ends and the alphabet.
#include "core/source.h"

#include <gtest/gtest.h>

namespace torchleak {
namespace {

std::string place(const Source& source, size_t offset) {
  const Position position = source.position(static_cast<uint32_t>(offset));
  return std::to_string(position.line) + ":" + std::to_string(position.column);
}

TEST(Source, EveryLineEndCountsOnce) {
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    SCOPED_TRACE(testing::PrintToString(end));
    const Source source("a.py", std::string("ab").append(end).append(end).append("cd").append(end));
    EXPECT_EQ(place(source, 0), "1:1");
    EXPECT_EQ(place(source, 2), "1:3");
    EXPECT_EQ(place(source, source.text().find('d')), "3:2");
    EXPECT_EQ(place(source, source.text().size()), "4:1");
    EXPECT_EQ(source.slice(source.line(1)), "ab");
    EXPECT_EQ(source.slice(source.line(2)), "");
    EXPECT_EQ(source.slice(source.line(3)), "cd");
    EXPECT_EQ(source.line_end(), end);
  }
}

TEST(Source, LineEndsMayBeMixed) {
  const Source source("a.py", "a\r\nb\rc\n\rd");
  EXPECT_EQ(place(source, source.text().find('c')), "3:1");
  EXPECT_EQ(place(source, source.text().find('d')), "5:1");
  EXPECT_EQ(source.slice(source.line(5)), "d");
  EXPECT_EQ(source.line_end(), "\r\n");
}

TEST(Source, OnlyPythonsLineEndsEndALine) {
  const Source source("a.py", "a\f\v\u0085\u2028b");
  EXPECT_EQ(place(source, source.text().find('b')), "1:6");
}

TEST(Source, ColumnsCountCodePoints) {
  // Two, three and four bytes; then a letter with a combining accent, and a tab.
  const Source source("a.py", "é損🔥x\ne\u0301\ty");
  EXPECT_EQ(place(source, 9), "1:4");
  EXPECT_EQ(place(source, source.text().find('y')), "2:4");
}

TEST(Source, AnEmptyFileHasOneEmptyLine) {
  const Source source("a.py", "");
  EXPECT_EQ(place(source, 0), "1:1");
  EXPECT_TRUE(source.line(1).empty());
  EXPECT_EQ(source.line_end(), "\n");
}

TEST(Source, IndentationStaysWithinItsLine) {
  const Source source("a.py", "if a:\r\n \tb\r\n  \r\n    c");
  EXPECT_EQ(source.indentation(3), "");
  EXPECT_EQ(source.indentation(9), " \t");
  EXPECT_EQ(source.indentation(source.line(3).begin), "  ");
}

TEST(Source, SlicesStopAtTheEndOfTheText) {
  const Source source("a.py", "abc");
  EXPECT_EQ(source.slice({1, 9}), "bc");
  EXPECT_EQ(source.slice({7, 9}), "");
}

}  // namespace
}  // namespace torchleak
