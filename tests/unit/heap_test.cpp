// Which references exist when: the heap, and the timeline that it is read against.
#include "analysis/python/machine/heap.h"

#include <gtest/gtest.h>

namespace torchleak {
namespace {

constexpr ScopeId kRoot = Timeline::kRoot;

struct Branch {
  ScopeId taken;
  ScopeId other;
};

struct Loop {
  ScopeId whole;
  ScopeId first;
  ScopeId second;
};

class TimelineTest : public testing::Test {
 protected:
  ScopeId call(ScopeId parent) { return timeline.open({.kind = ScopeKind::Call, .parent = parent}, false); }

  Branch branch(ScopeId parent) {
    const ScopeId taken = timeline.open({.kind = ScopeKind::Arm, .parent = parent}, true);
    const ScopeId other = timeline.open({.kind = ScopeKind::Arm, .parent = parent, .partner = taken}, true);
    timeline[taken].partner = other;
    return {taken, other};
  }

  Loop loop(ScopeId parent) {
    const ScopeId whole = timeline.open({.kind = ScopeKind::Loop, .parent = parent}, false);
    return {whole, timeline.open({.kind = ScopeKind::Pass, .parent = whole}, false),
            timeline.open({.kind = ScopeKind::Pass, .is_second_pass = true, .parent = whole}, false)};
  }

  Timeline timeline;
};

TEST_F(TimelineTest, ScopesFormATree) {
  const ScopeId outer = call(kRoot);
  const Branch arms = branch(outer);
  const ScopeId inner = call(arms.taken);
  EXPECT_TRUE(timeline.is_inside(inner, inner));
  EXPECT_TRUE(timeline.is_inside(inner, outer));
  EXPECT_FALSE(timeline.is_inside(outer, inner));
  EXPECT_FALSE(timeline.is_inside(inner, arms.other));
  EXPECT_FALSE(timeline.is_inside(inner, ScopeId()));
  EXPECT_EQ(timeline.common_ancestor(inner, arms.other), outer);
  EXPECT_EQ(timeline.enclosing(arms.taken, ScopeKind::Call), outer);
  EXPECT_FALSE(timeline.enclosing(arms.taken, ScopeKind::Call, outer));
}

TEST_F(TimelineTest, NestedLoopsEachHaveTheirOwnPass) {
  const Loop epochs = loop(kRoot);
  const Loop steps = loop(epochs.second);
  const ScopeId step = call(steps.first);
  EXPECT_EQ(timeline[step].loop, steps.whole);
  EXPECT_EQ(timeline[steps.whole].loop, epochs.whole);
  EXPECT_EQ(timeline.pass_of(step, steps.whole), steps.first);
  EXPECT_EQ(timeline.pass_of(step, epochs.whole), epochs.second);
  EXPECT_FALSE(timeline.pass_of(epochs.first, steps.whole));
  EXPECT_FALSE(timeline.is_in_second_pass(step));
  EXPECT_TRUE(timeline.is_in_second_pass(steps.whole));
}

TEST_F(TimelineTest, OnlyTheArmsOfOneBranchAreExclusive) {
  const Branch first = branch(kRoot);
  const ScopeId deep = call(branch(first.taken).other);
  const Branch second = branch(kRoot);
  EXPECT_TRUE(timeline.are_exclusive(deep, first.other));
  EXPECT_TRUE(timeline.are_exclusive(first.other, deep));
  EXPECT_FALSE(timeline.are_exclusive(deep, first.taken));
  EXPECT_FALSE(timeline.are_exclusive(first.taken, second.other));
  EXPECT_FALSE(timeline.are_exclusive(first.taken, kRoot));
}

TEST_F(TimelineTest, ConditionalCodeSurelyPrecedesOnlyItsArmAndLaterPasses) {
  const Loop steps = loop(kRoot);
  const ScopeId always = call(steps.first);
  const ScopeId arm = branch(steps.first).taken;
  const ScopeId sometimes = call(arm);
  EXPECT_TRUE(timeline.surely_precedes(always, arm));
  EXPECT_TRUE(timeline.surely_precedes(sometimes, branch(arm).taken));
  EXPECT_TRUE(timeline.surely_precedes(sometimes, steps.second));
  EXPECT_FALSE(timeline.surely_precedes(sometimes, steps.first));
  EXPECT_FALSE(timeline.surely_precedes(sometimes, kRoot));
}

class HeapTest : public TimelineTest {
 protected:
  EdgeId store(ScopeId scope) {
    return heap.add(Edge{
        .from = holder, .to = heap.add(Object{}), .slot = field, .added = {.time = ++now, .scope = scope}});
  }
  void drop(EdgeId edge, ScopeId scope) { heap.drop(edge, {.time = ++now, .scope = scope}, timeline); }
  bool is_present(EdgeId edge, ScopeId scope) const { return heap.is_present(edge, scope, timeline); }

  Heap heap;
  ObjectId holder = heap.add(Object{});
  Slot field{.name = Symbol("kept")};
  uint32_t now = 0;
};

TEST_F(HeapTest, AStoreInOneArmIsSeenAfterTheBranchButNotInTheOtherArm) {
  const Branch arms = branch(kRoot);
  const EdgeId edge = store(arms.taken);
  EXPECT_TRUE(is_present(edge, kRoot));
  EXPECT_FALSE(is_present(edge, arms.other));
  // What was there before the run was only noticed in that arm.
  heap[edge].is_assumed = true;
  EXPECT_TRUE(is_present(edge, arms.other));
}

TEST_F(HeapTest, ADropOutlastsABranchOnlyIfEveryPathMakesIt) {
  const EdgeId edge = store(kRoot);
  const Branch outer = branch(kRoot);
  drop(edge, call(outer.taken));
  EXPECT_FALSE(is_present(edge, outer.taken));
  EXPECT_TRUE(is_present(edge, outer.other));
  const Branch inner = branch(outer.other);
  drop(edge, inner.taken);
  EXPECT_TRUE(is_present(edge, kRoot));
  drop(edge, inner.other);
  EXPECT_FALSE(is_present(edge, kRoot));
}

TEST_F(HeapTest, DropsInDifferentBranchesDoNotAddUp) {
  const EdgeId edge = store(kRoot);
  drop(edge, branch(kRoot).taken);
  drop(edge, branch(kRoot).other);
  EXPECT_TRUE(is_present(edge, kRoot));
}

TEST_F(HeapTest, WhatOneArmStoresAndDropsIsGone) {
  const ScopeId arm = branch(kRoot).taken;
  const EdgeId edge = store(arm);
  drop(edge, arm);
  EXPECT_FALSE(is_present(edge, kRoot));
}

TEST_F(HeapTest, HistoryOutlivesADrop) {
  store(kRoot);
  const EdgeId newest = store(kRoot);
  EXPECT_EQ(heap.first_drop(newest), nullptr);
  drop(newest, branch(kRoot).taken);
  const uint32_t first_time = now;
  drop(newest, kRoot);
  ASSERT_NE(heap.first_drop(newest), nullptr);
  EXPECT_EQ(heap.first_drop(newest)->time, first_time);
  EXPECT_EQ(heap.target(holder, EdgeKind::Field, field), heap[newest].to);
  EXPECT_FALSE(heap.target(holder, EdgeKind::Element, field));
  EXPECT_FALSE(heap.target(holder, EdgeKind::Field, {.name = Symbol("other")}));
}

TEST_F(HeapTest, GrowthDisturbsNeitherReferencesNorAWalk) {
  const EdgeId older = store(kRoot);
  const EdgeId newer = store(kRoot);
  const Object* object = &heap[holder];
  const Edge* edge = &heap[older];
  std::vector<EdgeId> walked;
  for (const EdgeId id : heap.out_of(holder)) {
    walked.push_back(id);
    ASSERT_LE(walked.size(), 2U);
    for (int count = 0; count < 1000; ++count) store(kRoot);
  }
  EXPECT_EQ(walked, (std::vector{newer, older}));
  EXPECT_EQ(&heap[holder], object);
  EXPECT_EQ(&heap[older], edge);
}

TEST_F(HeapTest, ACycleOfOriginsEndsTheSearch) {
  const ObjectId child = heap.add(Object{.origin = holder});
  heap[holder].origin = child;
  heap[holder].traits.add(Trait::Frozen);
  EXPECT_EQ(heap.origin_with(child, Trait::Frozen), holder);
  EXPECT_FALSE(heap.origin_with(child, Trait::InEval));
  EXPECT_TRUE(heap.comes_from(child, holder));
  EXPECT_FALSE(heap.comes_from(child, heap.add(Object{})));
}

}  // namespace
}  // namespace torchleak
