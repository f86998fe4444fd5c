#include "runner/probe/peak/lifetimes.h"

#include <utility>

#include "runner/probe/lock.h"
#include "runner/probe/peak/child_reads.h"
#include "runner/probe/peak/journal.h"
#include "runner/probe/peak/operations.h"
#include "runner/probe/peak/search_schedule.h"
#include "runner/probe/tracking.h"

namespace torchleak::probe {
namespace {

AddressTable<Lifetime> live;

// The blocks that running spans of one kind use.
class Pins {
 public:
  constexpr explicit Pins(uint64_t Lifetime::* span) : span_(span) {}

  void add(Lifetime& lifetime, uint64_t span) {
    if (lifetime.*span_ != span && span != 0 && pins_.push_back({span, lifetime.address}))
      lifetime.*span_ = span;
  }

  void end(uint64_t span) {
    pins_.erase_if([&](const Pin& pin) {
      Lifetime* lifetime = pin.span == span ? live.lookup(pin.address) : nullptr;
      if (lifetime != nullptr && lifetime->*span_ == span) {
        *lifetime = as_of_now(*lifetime);
        lifetime->*span_ = 0;
      }
      return pin.span == span;
    });
  }

  static Lifetime as_of_now(Lifetime lifetime) {
    if (lifetime.operation == 0 && lifetime.call == 0) return lifetime;
    if (lifetime.last_backward_use == lifetime.last_use) lifetime.last_backward_use = counters().serial;
    lifetime.last_use = counters().serial;
    return lifetime;
  }

 private:
  struct Pin {
    uint64_t span;
    uint64_t address;
  };

  uint64_t Lifetime::* span_;
  MappedVector<Pin> pins_;
};

constinit Pins operations(&Lifetime::operation);
constinit Pins calls(&Lifetime::call);
Journal journal;
SearchSchedule schedule;
ChildReads child_reads;
bool is_search_due = false;
bool shares_what_is_used = false;
// What the agent is reading.
MappedVector<Lifetime> copies;

// Never 0, and short enough for a number in JSON.
uint64_t key_of(uint64_t hash) { return (hash >> 20U) | 1U; }

void extend(Lifetime& lifetime, bool is_backward) {
  const uint64_t now = counters().serial;
  if (now - lifetime.last_use > lifetime.gap_length) {
    lifetime.gap_start = lifetime.last_use;
    lifetime.gap_length = now - lifetime.last_use;
  }
  lifetime.last_use = now;
  if (is_backward && (lifetime.flags & kFromForward) != 0) {
    lifetime.flags |= kSaved;
    lifetime.last_backward_use = now;
  }
}

void use(Lifetime& lifetime, const Activity& activity) {
  lifetime.flags |= activity.flags | (shares_what_is_used ? kShared : 0);
  if (activity.operation != 0 && lifetime.operation == activity.operation) return;
  child_reads.note_use(lifetime.birth);
  lifetime = Pins::as_of_now(lifetime);
  extend(lifetime, activity.is_backward);
  operations.add(lifetime, activity.operation);
  PythonLine line = activity.place.own.file != 0 ? activity.place.own : activity.place.inner;
  const auto outermost = std::ranges::lower_bound(activity.calls, lifetime.birth, {}, &OpenCall::start);
  if (outermost != activity.calls.end()) {
    calls.add(lifetime, outermost->span);
    if (outermost->call.line.file != 0) line = outermost->call.line;
  }
  lifetime.use_file = line.file;
  lifetime.use_line = line.line;
  const OpenCall* outer = users_call();
  lifetime.outer_call = outer == nullptr ? 0 : outer->span;
  lifetime.outer_line = outer == nullptr ? line : outer->call.line;
  schedule.leave(lifetime);
  lifetime.state = key_of(mixed(lifetime.origin, activity.hash));
  schedule.enter(lifetime);
}

Lifetime as_it_ends(Lifetime lifetime) {
  if (child_reads.has(lifetime.birth)) lifetime.flags |= kShared;
  const OpenCall* open = users_call();
  if (open == nullptr || open->span != lifetime.outer_call) {
    lifetime.use_file = lifetime.outer_line.file;
    lifetime.use_line = lifetime.outer_line.line;
  }
  return Pins::as_of_now(lifetime);
}

Side side_of(const Lifetime& lifetime) {
  return (lifetime.flags & kOnDevice) != 0 ? Side::Device : Side::Host;
}

}  // namespace

void begin_lifetime(const Block& block, const Activity& activity, uint64_t ordinal) {
  Lifetime lifetime{.birth = block.serial,
                    .size = block.size,
                    .site = block.site,
                    .origin = key_of(mixed(mixed(activity.hash, ordinal), activity.flags & kOnDevice)),
                    .last_use = block.serial,
                    .address = block.address};
  use(lifetime, activity);
  lifetime.flags &= ~kSaved;
  if (!live.insert(lifetime)) return schedule.leave(lifetime);
  journal.note_birth(lifetime, side_of(lifetime), counters().live_on(side_of(lifetime)));
}

void end_lifetime(uint64_t address) {
  if (!follows_lifetimes) return;
  Lifetime lifetime = as_it_ends(live.erase(address));
  if (lifetime.address == 0) return;
  schedule.leave(lifetime);
  const BackwardPart part = backward_part();
  // A node may read what it saved in a way that no operator shows, and nobody else could release that.
  if (part != BackwardPart::None && (lifetime.flags & kFromForward) != 0) extend(lifetime, true);
  if (part == BackwardPart::Accumulation) lifetime.flags &= ~kGradient;
  lifetime.death = counters().serial;
  journal.note_death(lifetime);
}

uint64_t flags_at(uint64_t address) {
  const Lifetime* lifetime = live.lookup(address);
  return lifetime == nullptr ? 0 : lifetime->flags;
}

void use_block(uint64_t address, const Activity& activity) {
  if (Lifetime* lifetime = live.lookup(address)) use(*lifetime, activity);
}

void end_operation(uint64_t span) { operations.end(span); }

void end_call(uint64_t span) { calls.end(span); }

bool claim_search(uint64_t newest_address) {
  const Lifetime* newest = live.lookup(newest_address);
  if (newest != nullptr && schedule.claim_search(*newest, journal.peak_on(side_of(*newest)), live.slots()))
    is_search_due = true;
  return is_search_due;
}

// A forked child calls it again.
TORCHLEAK_EXPORT void torchleak_start_journal() {
  const Lock lock;
  follows_lifetimes = true;
  child_reads.start(counters().serial);
  is_search_due = false;
  journal.restart();
}

TORCHLEAK_EXPORT bool torchleak_take_due_search() {
  const Lock lock;
  return std::exchange(is_search_due, false);
}

TORCHLEAK_EXPORT bool torchleak_rest_from_searches(double seconds) {
  const Lock lock;
  schedule.rest_for(seconds);
  return schedule.is_steady();
}

TORCHLEAK_EXPORT void torchleak_share_what_is_used(bool is_on) {
  const Lock lock;
  shares_what_is_used = is_on;
}

TORCHLEAK_EXPORT uint64_t torchleak_journal_peak() {
  const Lock lock;
  return journal.peak_on(Side::Host) + journal.peak_on(Side::Device);
}

// All zero if there is none. What a search has seen is judged by how it went on, so its window stays.
TORCHLEAK_EXPORT void torchleak_sight_lifetime(uint64_t address, Lifetime* lifetime) {
  const Lock lock;
  journal.keep_this_window();
  if (Lifetime* found = live.lookup(address)) found->last_sighting = counters().serial;
  *lifetime = Pins::as_of_now(live.find(address));
}

// Of the blocks that neither the program nor a search has reached from that time on.
TORCHLEAK_EXPORT uint64_t torchleak_hidden_bytes(uint64_t since) {
  const Lock lock;
  uint64_t bytes = 0;
  for (const Lifetime& lifetime : live.slots()) {
    if (std::max(Pins::as_of_now(lifetime).last_use, lifetime.last_sighting) < since) bytes += lifetime.size;
  }
  return bytes;
}

// Gives the live blocks too. `windows` has room for Journal::kMaxWindows + 1 pairs of times, and `counts`
// gets how many windows and lifetimes there are. The result is valid until the next call.
TORCHLEAK_EXPORT const Lifetime* torchleak_copy_journal(uint64_t* windows, uint64_t counts[2]) {
  const Lock lock;
  copies.clear();
  for (const Lifetime& lifetime : journal.ended()) copies.push_back(lifetime);
  for (const Lifetime& lifetime : live.slots()) {
    if (lifetime.address != 0) copies.push_back(as_it_ends(lifetime));
  }
  for (const Journal::Window& window : journal.windows()) {
    *windows++ = window.first;
    *windows++ = window.last;
  }
  counts[0] = journal.windows().size();
  counts[1] = copies.size();
  return copies.begin();
}

}  // namespace torchleak::probe
