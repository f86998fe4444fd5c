// Hears of the NVTX ranges that begin. NVTX loads this library itself, so that needs no CUPTI.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cwchar>

#include "runner/cuda/session.h"
#include "runner/probe/tracking.h"

namespace torchleak::cuda {
namespace {

// A registered string is known by which of these two its handle points to.
char named_string;
char other_string;

bool is_named(const char* name) {
  bool is_match = false;
  Session::guarded(
      [&](Session& session) { is_match = name != nullptr && matches(session.settings().step_range, name); });
  return is_match;
}

// Only ASCII is compared.
bool is_named(const wchar_t* name) {
  std::array<char, 256> narrow{};
  for (size_t index = 0; name != nullptr && index + 1 < narrow.size() && name[index] != 0; ++index)
    narrow[index] = name[index] < 0x80 ? static_cast<char>(name[index]) : '?';
  return is_named(narrow.data());
}

bool is_named(const nvtxEventAttributes_t* range) {
  if (range == nullptr) return false;
  switch (range->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII: return is_named(range->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE: return is_named(range->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED: return static_cast<void*>(range->message.registered) == &named_string;
    default: return false;
  }
}

template <typename Name>
nvtxRangeId_t start(const Name* name) {
  if (is_named(name)) Session::guarded([](Session& session) { session.note_named_range(); });
  return 0;
}

template <typename Name>
int push(const Name* name) {
  start(name);
  return NVTX_NO_PUSH_POP_TRACKING;
}

nvtxRangeId_t start_in(nvtxDomainHandle_t, const nvtxEventAttributes_t* range) { return start(range); }
int push_in(nvtxDomainHandle_t, const nvtxEventAttributes_t* range) { return push(range); }

template <typename Letter>
nvtxStringHandle_t register_string(nvtxDomainHandle_t, const Letter* name) {
  return reinterpret_cast<nvtxStringHandle_t>(is_named(name) ? &named_string : &other_string);
}

// Some bindings take a null domain to mean that no tool listens.
template <typename Letter>
nvtxDomainHandle_t create_domain(const Letter*) {
  return reinterpret_cast<nvtxDomainHandle_t>(&other_string);
}

template <typename Function>
void install(const NvtxExportTableCallbacks& tables, NvtxCallbackModule module, unsigned id,
             Function* function) {
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  if (tables.GetModuleFunctionTable(module, &table, &size) != 0 && id < size && table[id] != nullptr)
    *table[id] = reinterpret_cast<NvtxFunctionPointer>(function);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name
TORCHLEAK_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const auto* tables = static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  if (tables == nullptr) return 0;
  const auto core = [&](unsigned id, auto* function) { install(*tables, NVTX_CB_MODULE_CORE, id, function); };
  core(NVTX_CBID_CORE_RangePushA, &push<char>);
  core(NVTX_CBID_CORE_RangePushW, &push<wchar_t>);
  core(NVTX_CBID_CORE_RangePushEx, &push<nvtxEventAttributes_t>);
  core(NVTX_CBID_CORE_RangeStartA, &start<char>);
  core(NVTX_CBID_CORE_RangeStartW, &start<wchar_t>);
  core(NVTX_CBID_CORE_RangeStartEx, &start<nvtxEventAttributes_t>);
  const auto domains = [&](unsigned id, auto* function) {
    install(*tables, NVTX_CB_MODULE_CORE2, id, function);
  };
  domains(NVTX_CBID_CORE2_DomainRangePushEx, &push_in);
  domains(NVTX_CBID_CORE2_DomainRangeStartEx, &start_in);
  domains(NVTX_CBID_CORE2_DomainRegisterStringA, &register_string<char>);
  domains(NVTX_CBID_CORE2_DomainRegisterStringW, &register_string<wchar_t>);
  domains(NVTX_CBID_CORE2_DomainCreateA, &create_domain<char>);
  domains(NVTX_CBID_CORE2_DomainCreateW, &create_domain<wchar_t>);
  return 1;
}

}  // namespace torchleak::cuda
