// The retention graph: abstract objects, and every reference between them with when it was made and dropped.
#pragma once

#include "analysis/models/models.h"
#include "analysis/python/machine/value.h"

namespace torchleak {

using EdgeId = Id<struct EdgeTag>;
using DropId = Id<struct DropTag>;

enum class ObjectKind : uint8_t {
  Unknown,
  Constant,
  Plain,  // a number, a string, a shape: holds no memory that matters
  Slice,
  Tensor,
  Module,
  Optimizer,
  Instance,
  List,
  Tuple,
  Set,
  Dict,
  Iterator,  // a lazy view of other iterables; its api says which
  Function,
  Method,
  Wrapper,  // a callable around another; its api says which
  Class,
  Namespace,
  External,  // a dotted name in a library
  Super,
  Cell,
  Frame,
  Generator,
  Manager,  // a library's context manager
  Handle,
  Context,  // the ctx of an autograd Function
  Node,
  Exception,
  Weak,
  Registry,  // a table inside a library that lives as long as the process
};

enum class Trait : uint8_t {
  Borrowed,        // it belongs to an unseen caller
  Assumed,         // it was never seen being made
  Tracked,         // it holds, or was computed from, something that is tracked
  Foreign,         // it comes from a library that has no model
  Moved,           // it was sent to a device that may be an accelerator
  KeepsArguments,  // it holds all that went into the call which made it
  // Tensors
  Computed,  // the result of arithmetic, so a tensor or a number
  Cut,       // made from its origin without the graph
  Parameter,
  RequiresGrad,
  Attached,  // known to have a graph, although its inputs are unseen
  Presumed,  // attached only in that the code sees fit to detach it
  Tested,    // known as a tensor only from code that first asks whether it is one
  MadeWithoutGradients,
  Gradient,
  SavesInputs,  // its graph node keeps them until backward
  Weight,       // shares storage with a module's weights
  WeightCopy,   // a copy of weights
  Part,         // a view of a small piece of its base
  Sliced,       // a view of a piece of unknown size; a list made from a piece of another
  MaybeCopied,  // it shares its base's storage only if no conversion was needed
  Detached,     // in place
  Small,
  KeepsBuffer,  // a scalar that owns a large buffer on the CPU
  Array,        // a NumPy array over a tensor's storage
  MaybeTuple,   // a model's output, which may hold several tensors
  MaybeRecord,  // of unknown type, but code asks whether it is of one of the project's classes
  MaybeNumber,  // an expression gives either it or something plain
  HasIndices,   // its second item holds indices, which have no graph
  OnCpu,
  Dirty,
  NonDifferentiable,
  Yielded,    // stands, in a loop, for what a generator computed for that pass
  Auxiliary,  // an output of a Function whose gradient is ignored, such as indices
  Watched,    // returning it is an event
  FromModel,  // a model computed it or its input, with gradients or without
  Logits,     // a language model, or its output, which has a number for each token and each word

  // Modules
  MovedInPlace,  // a statement moves it and drops the result, as suits only a model
  Spread,        // over several devices, by hooks that put each layer in a reference cycle
  Frozen,
  Stateless,
  InEval,
  MaybeModule,  // of unknown type, but code asks whether it is a module
  EveryModule,  // stands for all the submodules of its origin
  Accumulator,  // the node that writes a parameter's gradient
  StateDict,
  Loaded,
  Gathered,
  KeepsVariables,
  // Containers and keys
  Exact,  // all elements and their order are known
  Structure,
  Generated,  // a generator's elements, which never coexist
  Bounded,
  Emptied,  // at some time
  Managed,  // its length is tested, or some of its elements are removed
  Length,   // of its origin
  Counter,  // differs on every pass of a loop
  Unique,   // differs from every earlier one, as the id of a request does
  // Classes
  ModuleClass,
  OptimizerClass,
  DatasetClass,
  FunctionClass,
  HasUnseenBase,
  LayerClass,  // it extends a library's layer, which brings weights of its own
};

struct Object {
  ObjectKind kind = ObjectKind::Unknown;
  ir::Literal literal = ir::Literal::Other;
  // For counters, the pass that they belong to.
  uint8_t turn = 0;
  // For managers, the gradient mode that they restore.
  bool gradients_before = false;
  Flags<Trait> traits;
  Moment born;
  uint32_t last_use = 0;
  // What it was taken or made from: a field's owner, a view's input.
  ObjectId origin;
  ObjectId type;
  Symbol name;
  // For an unknown value, the class that it is declared to have, or the function that returned it.
  const Code* code = nullptr;
  const Api* api = nullptr;
  const Package* package = nullptr;
  EdgeId last_out;
  EdgeId last_in;

  bool has(Trait trait) const { return traits.has(trait); }
  bool is_plain() const {
    return kind == ObjectKind::Constant || kind == ObjectKind::Plain || kind == ObjectKind::Slice;
  }
  bool is_container() const { return kind >= ObjectKind::List && kind <= ObjectKind::Dict; }
  bool is_callable() const { return kind >= ObjectKind::Function && kind <= ObjectKind::Wrapper; }
  bool is_instance() const { return kind >= ObjectKind::Module && kind <= ObjectKind::Instance; }
  bool is_tensor_like() const { return kind == ObjectKind::Tensor || has(Trait::Computed); }
  bool may_be_tensor() const { return kind == ObjectKind::Tensor || kind == ObjectKind::Unknown; }
  // Memory that matters, or a way to it. Code that touches no such value need not be followed.
  bool is_tracked() const {
    using enum ObjectKind;
    constexpr Flags<ObjectKind> kOfTorch{Tensor,  Module, Optimizer, Generator,
                                         Manager, Handle, Context,   Node};
    return kOfTorch.has(kind) ||
           traits.has_any({Trait::Tracked, Trait::Attached, Trait::Loaded, Trait::StateDict});
  }
  bool does(Effect effect) const { return api != nullptr && api->effect == effect; }
};

enum class EdgeKind : uint8_t {
  // Python references
  Field,
  Variable,
  Element,
  Key,
  Capture,
  Hook,
  Traceback,
  // Not Python references
  Base,     // shares the target's storage
  Copies,   // a deep copy of the target
  Derives,  // its graph reaches the target's
  Feeds,    // the target went into the unknown call that made it
};

// A field's name, or a container's key. Appended elements have neither.
struct Slot {
  Symbol name;
  ObjectId key;

  bool operator==(const Slot&) const = default;
};

struct Edge {
  ObjectId from;
  ObjectId to;
  EdgeKind kind = EdgeKind::Field;
  // Doing it again adds another reference instead of replacing this one.
  bool grows = false;
  // The target is a term of the source: added to it, or scaled to make it.
  bool is_term = false;
  // It stands for something that was there before the run.
  bool is_assumed = false;
  // It came in as one entry of another container, so no expression in its statement stands for it.
  bool is_bulk = false;
  // For an element of a display, the operand that stands for it. The first is 1.
  uint8_t operand = 0;
  Slot slot;
  Moment added;
  DropId last_drop;
  EdgeId previous_out;
  EdgeId previous_in;
  EdgeId previous_in_bucket;

  bool is_reference() const { return kind <= EdgeKind::Traceback; }
};

struct Drop {
  Moment moment;
  DropId previous;
};

class Heap {
 public:
  // Follows one of the heap's linked lists, newest first. The heap may grow meanwhile.
  template <EdgeId Edge::* Previous>
  struct Edges {
    const Heap* heap;
    EdgeId current;

    Edges begin() const { return *this; }
    Edges end() const { return {heap, {}}; }
    EdgeId operator*() const { return current; }
    void operator++() { current = (*heap)[current].*Previous; }
    bool operator==(const Edges&) const = default;
  };

  // References stay valid as the heap grows.
  Object& operator[](ObjectId id) { return objects_[id.index()]; }
  const Object& operator[](ObjectId id) const { return objects_[id.index()]; }
  Edge& operator[](EdgeId id) { return edges_[id.index()]; }
  const Edge& operator[](EdgeId id) const { return edges_[id.index()]; }
  const Drop& operator[](DropId id) const { return drops_[id.index()]; }
  size_t object_count() const { return objects_.size(); }
  size_t edge_count() const { return edges_.size(); }

  Edges<&Edge::previous_out> out_of(ObjectId id) const { return {this, (*this)[id].last_out}; }
  Edges<&Edge::previous_in> into(ObjectId id) const { return {this, (*this)[id].last_in}; }

  // Those from `id` with that kind and slot, among a few others. No edge may be added meanwhile.
  Edges<&Edge::previous_in_bucket> near(ObjectId id, EdgeKind kind, Slot slot) const {
    return {this, (*this)[id].last_out ? buckets_[bucket_of(id, kind, slot)] : EdgeId()};
  }

  ObjectId add(const Object& object);
  EdgeId add(Edge edge);
  void drop(EdgeId id, const Moment& moment, const Timeline& timeline);

  // Marks the object, and all that holds it.
  void track(ObjectId object);
  // Some global or class attribute is tracked.
  bool has_tracked_globals() const { return has_tracked_globals_; }

  template <typename Predicate>
  bool any(const Value& value, Predicate holds) const {
    return std::ranges::any_of(value, [&](ObjectId id) { return std::invoke(holds, (*this)[id]); });
  }
  bool any_has(const Value& value, Trait trait) const {
    return any(value, [trait](const Object& object) { return object.has(trait); });
  }
  bool any_is(const Value& value, ObjectKind kind) const {
    return any(value, [kind](const Object& object) { return object.kind == kind; });
  }

  // Whether code running now in `scope` can still see the reference.
  bool is_present(EdgeId id, ScopeId scope, const Timeline& timeline) const;
  // The earliest time at which it may have been dropped; null if never.
  const Moment* first_drop(EdgeId id) const;
  // The target of the newest edge of that kind and slot, dropped or not.
  ObjectId target(ObjectId from, EdgeKind kind, Slot slot = {}) const;
  // The first of the object and its origins that has the trait.
  ObjectId origin_with(ObjectId object, Trait trait) const;
  bool comes_from(ObjectId object, ObjectId ancestor) const;

 private:
  template <typename Item>
  class Chunks {
   public:
    size_t size() const { return size_; }
    Item& operator[](size_t index) { return chunks_[index / kLength][index % kLength]; }
    const Item& operator[](size_t index) const { return chunks_[index / kLength][index % kLength]; }
    void push_back(const Item& item) {
      if (size_++ % kLength == 0) chunks_.emplace_back().reserve(kLength);
      chunks_.back().push_back(item);
    }

   private:
    static constexpr size_t kLength = 256;
    std::vector<std::vector<Item>> chunks_;
    size_t size_ = 0;
  };

  size_t bucket_of(ObjectId id, EdgeKind kind, Slot slot) const {
    const uint64_t key = slot.name.hash() + (uint64_t{id.index()} << 8U) + static_cast<uint8_t>(kind) +
                         (uint64_t{slot.key.index()} << 24U);
    return ((key * 0x9E3779B97F4A7C15U) >> 40U) & (buckets_.size() - 1);
  }
  void put_in_bucket(EdgeId id);

  std::vector<EdgeId> buckets_;
  Chunks<Object> objects_;
  Chunks<Edge> edges_;
  Chunks<Drop> drops_;
  bool has_tracked_globals_ = false;
};

}  // namespace torchleak
