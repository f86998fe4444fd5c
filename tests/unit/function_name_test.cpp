#include "runner/trace/function_name.h"

#include <gtest/gtest.h>

namespace torchleak::runner {
namespace {

TEST(FunctionName, KeepsOnlyTheQualifiedName) {
  EXPECT_EQ(function_name("f"), "f");
  EXPECT_EQ(function_name("fill.cold"), "fill");
  EXPECT_EQ(function_name("_ZN3c109alloc_cpuEm.part.0"), "c10::alloc_cpu");
  EXPECT_EQ(function_name("_ZNK1a1b3getEv"), "a::b::get");
  EXPECT_EQ(function_name("_ZN1a12_GLOBAL__N_14makeEv"), "a::make");
  EXPECT_EQ(function_name("_ZN1a4nameB5cxx11Ev"), "a::name");
  EXPECT_EQ(function_name("_ZNSt6vectorIiSaIiEE12emplace_backIJiEEERiDpOT_"), "std::vector::emplace_back");
  EXPECT_EQ(function_name("_Z9constructIiEPKcv"), "construct");
}

TEST(FunctionName, KeepsOperators) {
  EXPECT_EQ(function_name("_ZN1alsEi"), "a::operator<<");
  EXPECT_EQ(function_name("_ZN1anwEm"), "a::operator new");
  EXPECT_EQ(function_name("_ZZNK1a3runEvENKUlvE_clEv"), "a::run::{lambda#1}::operator()");
}

}  // namespace
}  // namespace torchleak::runner
