// cuda-cross-stream-free: a stream-ordered free that the allocating stream never waits for.
#include "analysis/native/survey.h"
#include "checks/rules.h"

namespace torchleak {

void survey_cuda_cross_stream_free(const NativeProject& project, Findings& findings) {
  for (const auto& [allocation, free] : project.survey.unordered_frees) {
    findings.add(free.location(), Severity::Note, Impact::Bounded)
        .held_by(HolderKind::PendingFree, allocation.location())
        .says(
            "this block is freed on a different stream from the one that allocated it, and nothing here "
            "waits for that free: the pool grows if the allocating stream runs ahead")
        .step(allocation.location(), "it is allocated on this stream")
        .step(free.location(), "the free is queued on this one")
        .fix(
            "free it on the allocating stream, or make that stream wait for an event recorded after the "
            "free");
  }
}

}  // namespace torchleak
