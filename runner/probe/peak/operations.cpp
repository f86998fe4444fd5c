#include "runner/probe/peak/operations.h"

#include <algorithm>
#include <string_view>

#include "runner/probe/lock.h"
#include "runner/probe/peak/lifetimes.h"
#include "runner/probe/peak/tensor_layout.h"
#include "runner/probe/tracking.h"
#include "runner/probe/wakeups.h"

namespace torchleak::probe {
namespace {

constexpr std::string_view kNodePrefix = "autograd::engine::evaluate_function: ";

// A region is a custom Function, or a node's own call. Python and other operators run inside it.
enum class Record : uint8_t { Operator, Node, Region };

// An empty std::unique_ptr, which is returned as any class with a destructor is.
struct NoContext {
  void* pointer = nullptr;
  ~NoContext() { pointer = nullptr; }
};

// at::RecordFunctionCallback, from torch 1.13 on.
struct Observer {
  NoContext (*on_start)(const char* record) = nullptr;
  void (*on_end)(const char* record, void* context) = nullptr;
  double sampled_share = 1;
  // Those of operators and of backward passes. The others need not nest.
  std::array<bool, 10> scopes{true, true};
  bool needs_inputs = true;
  bool needs_outputs = false;
  bool needs_ids = false;
};

struct Thread {
  uint32_t operators = 0;
  uint32_t nodes = 0;
  uint64_t node_hash = 0;
  // The outermost. Like a call, it keeps what it reads until it ends.
  OpenCall node;
  bool is_accumulating = false;
  OpenCalls open_calls;
  // Those of the outermost operator.
  Activity activity;
  bool computes = false;
  // Counts the blocks of an operator, or of a node.
  uint64_t births = 0;
};

TensorLayout layout;
std::atomic<bool> has_layout = false;
// While the agent works the layout out, it is shown the records of its own thread instead.
thread_local void (*show_record)(const void* record) = nullptr;
thread_local Thread thread;

Record kind_of(std::string_view name) {
  if (name.starts_with(kNodePrefix)) return Record::Node;
  const bool is_operator =
      name.find("::") != std::string_view::npos && !name.starts_with("torch::autograd::");
  return is_operator ? Record::Operator : Record::Region;
}

uint64_t hash_of(std::string_view name) {
  uint64_t hash = 0;
  for (const char letter : name) hash = 31 * hash + static_cast<unsigned char>(letter);
  return hash;
}

Activity current_activity() {
  if (thread.operators > 0) return thread.activity;
  const Stack stack = current_stack();
  const bool is_backward = thread.nodes > 0;
  if (!is_inspecting) thread.open_calls.move_to(stack);
  return {.hash = mixed(stack.identity, is_backward ? thread.node_hash : 0),
          .place = is_backward ? or_backward(stack.place) : stack.place,
          .calls = is_backward ? std::span(&thread.node, 1) : thread.open_calls.calls(),
          .is_backward = is_backward,
          .flags = backward_part() == BackwardPart::Accumulation ? kGradient : 0};
}

void begin_operation(const char* record, std::string_view name) {
  thread.activity = current_activity();
  thread.activity.hash = mixed(thread.activity.hash, hash_of(name));
  thread.activity.operation = new_span();
  thread.computes = thread.nodes > 0;
  if (thread.nodes == 0) thread.births = 0;
  const Lock lock;
  layout.for_each_input(record, [](const char* tensor) {
    thread.computes = thread.computes || (flags_at(layout.address_of(tensor)) & kComputed) != 0 ||
                      layout.requires_gradient(tensor);
  });
}

NoContext on_start(const char* record) {
  if (show_record != nullptr) show_record(record);
  if (!has_layout) return {};
  const std::string_view name = layout.name_of(record);
  const Record kind = kind_of(name);
  if (kind == Record::Node) {
    if (thread.nodes++ == 0) thread.node = {.span = new_span(), .start = counters().serial};
    thread.node_hash = hash_of(name);
    thread.is_accumulating = name.ends_with("AccumulateGrad");
    thread.births = 0;
    return {};
  }
  const bool is_outermost = kind == Record::Operator && thread.operators == 0;
  if (is_outermost) begin_operation(record, name);
  if (kind == Record::Operator) ++thread.operators;
  if (is_inspecting || !follows_lifetimes) return {};
  Activity activity = current_activity();
  // What is copied into a weight is no input.
  if (is_outermost && thread.computes && thread.nodes == 0 && !name.ends_with('_')) activity.flags |= kInput;
  const Lock lock;
  layout.for_each_input(record, [&](const char* tensor) { use_block(layout.address_of(tensor), activity); });
  return {};
}

void on_end(const char* record, void* /*context*/) {
  if (!has_layout) return;
  const Record kind = kind_of(layout.name_of(record));
  if (kind == Record::Node && thread.nodes > 0) {
    thread.is_accumulating = false;
    const Lock lock;
    if (--thread.nodes == 0) end_call(thread.node.span);
  }
  if (kind != Record::Operator || thread.operators == 0) return;
  if (--thread.operators == 0) {
    const Lock lock;
    end_operation(thread.activity.operation);
  }
}

}  // namespace

void note_birth(const void* block, Side side) {
  if (!follows_lifetimes) return;
  Activity activity = current_activity();
  if (side == Side::Device) activity.flags |= kOnDevice;
  if (thread.operators > 0 && thread.computes) activity.flags |= kComputed;
  // Checkpointing runs the forward pass again inside the backward pass.
  if (thread.nodes == 0 || layout.is_recording_graph()) activity.flags |= kFromForward;
  const uint64_t ordinal = thread.operators > 0 || thread.nodes > 0 ? thread.births++ : 0;
  const Block found = find_block(reinterpret_cast<uint64_t>(block));
  bool wakes = false;
  if (found.address != 0) {
    const Lock lock;
    begin_lifetime(found, activity, ordinal);
    wakes = !is_inspecting && claim_search(found.address);
  }
  if (wakes) wake_agent(side == Side::Host);
}

void note_use_of_object(const void* object, uint64_t flags) {
  if (has_layout) note_raw_use(field(static_cast<const char*>(object), layout.object_to_tensor), flags);
}

void note_raw_use(const char* tensor, uint64_t flags) {
  if (!has_layout || !follows_lifetimes || is_inspecting || tensor == nullptr) return;
  Activity activity = current_activity();
  activity.flags |= flags;
  const Lock lock;
  use_block(layout.address_of(tensor), activity);
}

BackwardPart backward_part() {
  if (thread.nodes == 0) return BackwardPart::None;
  return thread.is_accumulating ? BackwardPart::Accumulation : BackwardPart::Node;
}

const OpenCall* users_call() {
  const std::span<const OpenCall> calls = thread.open_calls.calls();
  const auto found = std::ranges::find_if(calls, [](const OpenCall& one) { return one.call.is_from_user; });
  return found == calls.end() ? nullptr : &*found;
}

// `add_observer` is at::addGlobalCallback. Gives its handle.
TORCHLEAK_EXPORT uint64_t torchleak_observe_operators(uint64_t (*add_observer)(Observer observer)) {
  return add_observer({on_start, on_end});
}

TORCHLEAK_EXPORT void torchleak_show_records_to(void (*show)(const void* record)) { show_record = show; }

TORCHLEAK_EXPORT void torchleak_read_tensors_with(const TensorLayout* given) {
  layout = *given;
  has_layout = true;
}

}  // namespace torchleak::probe
