// What the scan of a C++ file takes for a function, a macro or a static variable.
#include <gtest/gtest.h>

#include <random>

#include "app/native/scan.h"

namespace torchleak {
namespace {

Scan scanned(std::string_view text) { return scan_native(text, {"free", "delete"}); }

std::string functions_in(std::string_view text) {
  std::string names;
  for (const Definition& definition : scanned(text).definitions) {
    if (definition.kind != Definition::Kind::Function) continue;
    names.append(definition.owner).append(definition.owner.empty() ? "" : ".").append(definition.name) += ' ';
  }
  return names;
}

TEST(NativeScan, FindsFunctionsWithTheirClasses) {
  EXPECT_EQ(functions_in("namespace a { std::string f(int) { return {}; } } extern \"C\" { void g() {} }"),
            "f g ");
  EXPECT_EQ(functions_in("class API A final : public B<int> { public: ~A() {} void f() const {} };"),
            "A.A A.f ");
  EXPECT_EQ(functions_in("template <class T, int N = 2> std::vector<T> A<T>::f(T x = {}) noexcept(true) {}"),
            "A.f ");
  EXPECT_EQ(functions_in("A::A(int n) : b{n}, c(n), d<int>{} { f(); } void g() {}"), "A.A g ");
  EXPECT_EQ(functions_in("struct S* make() { return 0; } int table[] = {f(1)}; enum E { X = g(2) };"),
            "make ");
  EXPECT_EQ(functions_in("INSTANTIATE(float)\nvoid f() {}"), "f ");
}

TEST(NativeScan, EachArmOfAConditionMayOpenABrace) {
  EXPECT_EQ(functions_in("void f() {\n#if A\nif (a) {\n#else\nif (b) {\n#endif\n}\n}\nvoid g() {}"), "f g ");
}

TEST(NativeScan, LeavesOutDeviceCodeCommentsAndDeletedFunctions) {
  const Scan scan = scanned(
      "__global__ void __launch_bounds__(8) kernel() { malloc(8); } // free(p)\n"
      "struct A { A(const A&) = delete; void clean(); const char* name = \"new\"; };");
  for (const Definition& definition : scan.definitions) {
    for (const char* word : {"malloc", "free", "delete", "new", "clean"})
      EXPECT_FALSE(has_word(definition.words, word)) << word;
  }
}

TEST(NativeScan, KnowsWhatAStatementReleases) {
  const Scan scan = scanned("void f() { use(kept); CHECK(cudaFree(s->data)); delete[] other; more(last); }");
  EXPECT_EQ(scan.definitions.back().released, (Words{"data", "other", "s"}));
}

TEST(NativeScan, FindsStaticVariables) {
  Words names;
  const Scan scan =
      scanned("Table a; struct S { Table member; static Table b; }; void f() { static Table c = g(); }");
  for (const StaticVariable& variable : scan.statics) names.push_back(variable.name);
  EXPECT_EQ(names, (Words{"a", "b", "c"}));
}

TEST(NativeScan, AnyTextGivesRangesInOrder) {
  const Words pieces{"{",       "}",       "(",         ")",           "<",          ">",          ":",
                     "::",      ";",       "=",         "\"",          "'",          "/*",         "\\",
                     "\n",      "#",       "\n#if ",    "\n#else\n",   "\n#endif\n", "\n#define ", " f",
                     " static", " struct", " operator", " __device__", "R"};
  std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed): the test repeats
  for (int round = 0; round < 20'000; ++round) {
    std::string text;
    for (int count = 0; count < 24; ++count) text += pieces[random() % pieces.size()];
    uint32_t end = 0;
    for (const Definition& definition : scanned(text).definitions) {
      if (definition.range.empty()) continue;
      ASSERT_LE(end, definition.range.begin) << text;
      end = definition.range.end;
      ASSERT_LE(end, text.size()) << text;
    }
  }
}

}  // namespace
}  // namespace torchleak
