#include "app/cache/index.h"

#include "core/bytes.h"

namespace torchleak {

void fields(auto& stream, Like<Outline::Function> auto& it) { stream(it.parent, it.round); }

void fields(auto& stream, Like<Part> auto& it) { stream(it.first, it.digest, it.stretch); }
void fields(auto& stream, Like<Outline> auto& it) {
  stream(it.functions, it.parts.skeleton, it.parts.surroundings, it.parts.list, it.imports);
}
void fields(auto& stream, Like<StoredFinding::Remark> auto& it) { stream(it.path, it.range, it.text); }

void fields(auto& stream, Like<StoredFinding> auto& it) {
  stream(it.rule, it.severity, it.impact, it.main, it.holder, it.holder_site, it.trace, it.fix,
         it.applicability, it.edits, it.contributors, it.fingerprint);
}

void fields(auto& stream, Like<AnchoredFinding> auto& it) { stream(it.relative, it.parts); }
void fields(auto& stream, Like<CallerContext> auto& it) { stream(it.repeats, it.gradients); }
void fields(auto& stream, Like<StoredRun::CodeName> auto& it) {
  stream(it.file, it.place.part, it.place.offset);
}
void fields(auto& stream, Like<StoredRun::Callee> auto& it) { stream(it.code, it.context, it.covers); }
void fields(auto& stream, Like<StoredRun::Instruction> auto& it) { stream(it.code, it.index); }
void fields(auto& stream, Like<StoredRun::Cut> auto& it) {
  stream(it.limit, it.place.part, it.place.distance);
}
void fields(auto& stream, Like<StoredRun::Fact> auto& it) { stream(it.kind, it.sites, it.contributors); }

void fields(auto& stream, Like<StoredRun::Asked> auto& it) { stream(it.kind, it.has_code, it.code, it.name); }
void fields(auto& stream, Like<Freshness> auto& it) {
  stream(it.project, it.reads.files, it.reads.words, it.of_reads);
}

void fields(auto& stream, Like<StoredRun> auto& it) {
  stream(it.context, it.files, it.parts, it.own_parts, it.submodules, it.entered, it.own, it.questions,
         it.answers, it.freshness, it.callees, it.findings, it.cuts, it.facts, it.is_abandoned);
}

void fields(auto& stream, Like<StoredFunction> auto& it) { stream(it.can_leak, it.freshness, it.runs); }
void fields(auto& stream, Like<NativeInputs> auto& it) { stream(it.request, it.consulted, it.stamps); }
void fields(auto& stream, Like<NativeParse> auto& it) { stream(it.inputs); }

void fields(auto& stream, Like<FileRecord> auto& it) {
  stream(it.path, it.stamp, it.content, it.names_torchleak, it.words.hashes, it.outlined, it.diagnostics,
         it.outline, it.functions, it.parses);
}

void fields(auto& stream, Like<NativeOutcome::Gap> auto& it) { stream(it.path, it.diagnostic); }
void fields(auto& stream, Like<NativeOutcome> auto& it) {
  stream(it.inputs, it.findings, it.diagnostics, it.failures);
}
void fields(auto& stream, Like<CacheIndex> auto& it) { stream(it.files, it.native); }

std::string encode(const CacheIndex& index) { return to_bytes(index); }
CacheIndex decode_index(std::string_view bytes) { return from_bytes<CacheIndex>(bytes); }

}  // namespace torchleak
