// Lists, tuples, sets and dicts: building, indexing and changing them.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class Containers : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  ObjectId build(ir::Shape shape, std::span<const ir::Operand> operands, Inputs inputs);
  ObjectId tuple_of(std::initializer_list<Value> elements);
  std::vector<EdgeId> element_edges(ObjectId container);
  std::vector<Value> elements_of(ObjectId container);
  void append(ObjectId container, const Value& value);
  void extend(ObjectId container, const Value& source);
  // All the elements of a generator come to exist together.
  void collect(const Value& generators);
  // `left + right`, where one is a list or a tuple.
  ObjectId concatenate(ObjectId sequence, Inputs parts);
  void merge_entries(ObjectId dict, const Value& source);
  Value load_item(ObjectId container, const Value& key);
  void store_item(ObjectId container, const Value& key, const Value& value);
  void drop_elements(ObjectId container, bool is_certain);
  // A display that is written as an argument dies with the call, unless the callee keeps it.
  void drop_displays(const Arguments& arguments);
  Value unpack(ObjectId sequence, ir::Pick pick, uint32_t index);

 private:
  void mark_as_bulk(size_t first_edge);
  Value sequence_item(ObjectId container, ObjectId key);
  Value mapping_item(ObjectId container, ObjectId key);
};

}  // namespace torchleak
