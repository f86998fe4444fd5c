// What the driver calls as it starts, and what the agent calls through ctypes.
#include "runner/cuda/session.h"
#include "runner/probe/tracking.h"

namespace torchleak::cuda {
namespace {

// The records that are ready after `action`, as lines.
template <typename Action>
const char* lines_after(const Action& action) {
  const char* lines = "";
  Session::guarded([&](Session& session) {
    action(session);
    lines = session.lines_for_agent();
  });
  return lines;
}

// Over the sites that are judged: all but those of torch's own caches and handles.
uint64_t direct_total(uint64_t Site::* part) {
  uint64_t total = 0;
  Session::guarded([&](Session& session) {
    session.change([&](const Books& books) {
      for (const Site& site : books.ledger.sites())
        total += !site.origin.is_torch || site.origin.kind == Kind::Pinned ? site.*part : 0;
    });
  });
  return total;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name
TORCHLEAK_EXPORT int InitializeInjection() {
  Session::guarded([](Session& session) { session.start(); });
  return 1;
}

TORCHLEAK_EXPORT void torchleak_cuda_follow() {
  Session::guarded([](Session& session) { session.follow_agent(); });
}

TORCHLEAK_EXPORT const char* torchleak_cuda_sample(uint64_t clock, uint64_t step) {
  return lines_after([&](Session& session) { session.sample_for_agent(clock, step); });
}

TORCHLEAK_EXPORT uint64_t torchleak_cuda_direct_bytes() { return direct_total(&Site::bytes); }
TORCHLEAK_EXPORT uint64_t torchleak_cuda_direct_count() { return direct_total(&Site::count); }

TORCHLEAK_EXPORT const char* torchleak_cuda_finish() {
  return lines_after([](Session& session) { session.finish(); });
}

}  // namespace torchleak::cuda
