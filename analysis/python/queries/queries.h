// All that a rule may ask about one run, by subject. The run itself is out of a rule's reach.
#pragma once

#include "analysis/python/queries/backward.h"
#include "analysis/python/queries/caches.h"
#include "analysis/python/queries/callbacks.h"
#include "analysis/python/queries/captures.h"
#include "analysis/python/queries/collections.h"
#include "analysis/python/queries/cycles.h"
#include "analysis/python/queries/detaching.h"
#include "analysis/python/queries/events.h"
#include "analysis/python/queries/exceptions.h"
#include "analysis/python/queries/functions.h"
#include "analysis/python/queries/graphs.h"
#include "analysis/python/queries/growth.h"
#include "analysis/python/queries/holders.h"
#include "analysis/python/queries/hook_uses.h"
#include "analysis/python/queries/hooks.h"
#include "analysis/python/queries/keepers.h"
#include "analysis/python/queries/kept_graphs.h"
#include "analysis/python/queries/liveness.h"
#include "analysis/python/queries/loops.h"
#include "analysis/python/queries/missing_handles.h"
#include "analysis/python/queries/outputs.h"
#include "analysis/python/queries/overstay.h"
#include "analysis/python/queries/payloads.h"
#include "analysis/python/queries/project_facts.h"
#include "analysis/python/queries/releases.h"
#include "analysis/python/queries/resets.h"
#include "analysis/python/queries/retention.h"
#include "analysis/python/queries/scopes.h"
#include "analysis/python/queries/stores.h"
#include "analysis/python/queries/tables.h"
#include "analysis/python/queries/values.h"
#include "analysis/python/queries/views.h"
#include "analysis/python/queries/weights.h"

namespace torchleak {

// The code at which a run starts.
struct EntryPoint {
  // It is a top level, so nothing about its callers is assumed.
  bool is_program = false;
  bool is_test = false;
};

class Queries {
  // These come first because the groups are built from them.
  const Run& run_;
  const Knowledge knowledge_;
  Dependencies consulted_;

 public:
  Queries(const Run& run, const Knowledge& knowledge) : run_(run), knowledge_(knowledge) {}

  const EntryPoint entry{.is_program = run_.entry.code->parent == nullptr,
                         .is_test = run_.entry.code->unit->role == Role::Test};

  const LibraryNames& library_names = knowledge_.models.names();

  // Building blocks.
  const ValueQueries values{run_, *this};
  const ViewQueries views{run_, *this};
  const PayloadQueries payloads{run_, *this};
  const StoreQueries stores{run_, *this};
  const RetentionQueries retention{run_, *this};
  const HolderQueries holders{run_, *this};
  const ScopeQueries scopes{run_, *this};
  const LoopQueries loops{run_, *this};
  const EventQueries events{run_, *this};
  const GraphQueries graphs{run_, *this};
  const BackwardQueries backward{run_, *this};

  // The shapes of leaks.
  const GrowthQueries growths{run_, *this};
  const KeptGraphQueries kept_graphs{run_, *this};
  const DetachQueries detaching{run_, *this, knowledge_.models};
  const CycleQueries cycles{run_, *this};
  const OverstayQueries overstays{run_, *this};
  const OutputQueries outputs{run_, *this};
  const ReleaseQueries releases{run_, *this, knowledge_, consulted_};
  const CollectionQueries collections{run_, *this, knowledge_, consulted_};
  const TableQueries tables{run_, *this, knowledge_.index};
  const KeeperQueries keepers{run_, *this, knowledge_, consulted_};
  const HookQueries hooks{run_, *this};
  const HookUseQueries hook_uses{run_, *this, knowledge_.index};
  const MissingHandleQueries missing_handles{run_, *this, knowledge_.index, consulted_};
  const CaptureQueries captures{run_, *this, knowledge_.program};
  const FunctionQueries functions{run_, *this, knowledge_, consulted_};
  const ExceptionQueries exceptions{run_, *this};
  const CallbackQueries callbacks{run_, *this};
  const CacheQueries caches{run_, *this, knowledge_.program, consulted_};
  const WeightQueries weights{run_, *this, knowledge_.models};

  // What the rest of the project may do.
  const ResetQueries resets{run_, *this, knowledge_.index, consulted_};
  const LivenessQueries liveness{run_, *this, knowledge_, consulted_};

  // What the answers so far depended on, beyond the run.
  const Dependencies& consulted() const { return consulted_; }

  friend std::vector<ProjectFact> project_facts_of(const Queries& queries);
};

}  // namespace torchleak
