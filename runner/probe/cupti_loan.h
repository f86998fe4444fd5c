// CUPTI serves one tool at a time. torchleak's CUDA library has it on loan, until the program wants it.
//
// The probe keeps the loan, because a profiler can start before the driver has loaded that library.
#pragma once

namespace torchleak::probe {

// Calls `take`, unless the program has wanted CUPTI already. Says whether it did.
bool borrow_cupti(void (*take)(), void (*give_back)());
// Returns once CUPTI is free. Calls from inside `take` and `give_back` are torchleak's own, and do nothing.
void recall_cupti();

}  // namespace torchleak::probe
