// Where the scanner ends words, strings and comments.
#include "core/scanner.h"

#include <gtest/gtest.h>

namespace torchleak {
namespace {

using TokenTexts = std::vector<std::string_view>;

TokenTexts tokens_in(std::string_view text, Dialect dialect, Quoting quoting = Quoting::Full) {
  Scanner scanner(text, dialect, quoting);
  TokenTexts tokens;
  for (Token token; (token = scanner.take()).kind != TokenKind::End;) {
    if (token.kind != TokenKind::Blank) tokens.push_back(scanner.text_of(token));
  }
  return tokens;
}

TEST(Scanner, EachDialectHasItsOwnComments) {
  EXPECT_EQ(tokens_in("a // b # c\nd", Dialect::Python), (TokenTexts{"a", "/", "/", "b", "# c", "\n", "d"}));
  EXPECT_EQ(tokens_in("# a /*/ b\n*/ c // d\r", Dialect::Cpp),
            (TokenTexts{"#", "a", "/*/ b\n*/", "c", "// d", "\r"}));
}

TEST(Scanner, PythonStringsHideSignsAndQuotes) {
  EXPECT_EQ(tokens_in("é('''a'\n#''', b'\\'#')", Dialect::Python),
            (TokenTexts{"é", "(", "'''a'\n#'''", ",", "b", "'\\'#'", ")"}));
  EXPECT_EQ(tokens_in("f'{a['#']:#x}' if'{' b", Dialect::Python),
            (TokenTexts{"f", "'{a['#']:#x}'", "if", "'{'", "b"}));
}

TEST(Scanner, ACommentInAFieldIsListed) {
  Scanner scanner("f'{a # b\n}'", Dialect::Python);
  while (scanner.take().kind != TokenKind::End) continue;
  EXPECT_EQ(scanner.comments(), (std::vector<Range>{{5, 8}}));
}

TEST(Scanner, CppHasRawStringsAndDigitSeparators) {
  EXPECT_EQ(tokens_in("R\"x(a)\"\\)x\" 1'000 u8'a'", Dialect::Cpp),
            (TokenTexts{"R", "\"x(a)\"\\)x\"", "1", "'", "000", "u8", "'a'"}));
}

TEST(Scanner, AStringThatIsNotClosedEndsWithItsLine) {
  EXPECT_EQ(tokens_in("'a\nb", Dialect::Python), (TokenTexts{"'a", "\n", "b"}));
  EXPECT_EQ(tokens_in("\"a\nb \"\\", Dialect::Cpp), (TokenTexts{"\"a\n", "b", "\"\\"}));
}

TEST(Scanner, PlainQuotingPairsEveryQuote) {
  EXPECT_EQ(tokens_in("'''a\n'b # c", Dialect::Python, Quoting::Plain),
            (TokenTexts{"''", "'a\n'", "b", "# c"}));
  EXPECT_EQ(tokens_in("1'0 // a'", Dialect::Cpp, Quoting::Plain), (TokenTexts{"1", "'0 // a'"}));
}

TEST(Scanner, AWordIsFoundOnlyWhole) {
  EXPECT_TRUE(contains_word("handles = [handle]", "handle"));
  EXPECT_FALSE(contains_word("handles, _handle, éhandle", "handle"));
}

}  // namespace
}  // namespace torchleak
