// Picks the instances of a few classes out of all of Python's objects, several times as fast as Python can.
#include <array>

#include "runner/probe/block_table.h"
#include "runner/probe/python_api.h"
#include "runner/probe/tracking.h"

namespace torchleak::probe {
namespace {

// The objects lie all over memory, and waiting for them is most of the work.
constexpr ptrdiff_t kLookAhead = 16;

class SubclassTest {
 public:
  explicit SubclassTest(void* bases) : bases_(bases) {}

  bool operator()(void* type) {
    Answer& answer = answers_[scatter(reinterpret_cast<uint64_t>(type)) % answers_.size()];
    if (answer.type == type) return answer.is_subclass;
    answer = {type, false};
    for (ptrdiff_t index = python.list_size(bases_); index-- > 0 && !answer.is_subclass;)
      answer.is_subclass = python.is_subtype(type, python.list_item(bases_, index)) != 0;
    return answer.is_subclass;
  }

 private:
  struct Answer {
    void* type = nullptr;
    bool is_subclass = false;
  };

  void* bases_;
  std::array<Answer, 1024> answers_{};
};

}  // namespace

// Appends to the list `found` those of `list_objects()` whose class has a base in the list `bases`. No other
// thread gets a turn meanwhile: one that is building a tuple fails if the tuple has a second reference.
TORCHLEAK_EXPORT void torchleak_find_instances(void* list_objects, void* bases, void* found) {
  void* objects = python.call(list_objects, nullptr);
  if (objects == nullptr) return;
  SubclassTest is_wanted(bases);
  for (ptrdiff_t index = 0, size = python.list_size(objects); index < size; ++index) {
    if (index + kLookAhead < size) __builtin_prefetch(python.list_item(objects, index + kLookAhead));
    void* object = python.list_item(objects, index);
    void* type = python.type_of(object);
    if (is_wanted(type)) python.list_append(found, object);
    python.release(type);
  }
  python.release(objects);
}

}  // namespace torchleak::probe
