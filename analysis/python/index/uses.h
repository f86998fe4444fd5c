// What the project as a whole does with a field, a global, or with a function of a library.
#pragma once

#include <algorithm>
#include <vector>

#include "core/digest.h"
#include "core/symbol.h"

namespace torchleak {

class Index;
struct Code;
class Models;

struct FieldUses {
  // Called on its value. To call the value is `__call__`, and to store an item is `__setitem__`.
  std::vector<Symbol> methods;
  // Those of them that are called in a function which does not go on to assign the field.
  std::vector<Symbol> final_methods;
  // Of the name itself, as a method.
  uint32_t call_sites = 0;
  // Something else is done with its value, or the name is mentioned where no use can be followed.
  bool is_read = false;
  // The value goes to code of the project or into a display, through which it may be changed.
  bool is_passed_on = false;

  bool calls(Symbol method) const { return std::ranges::count(methods, method) > 0; }
  Digest digest() const;
};

// By the name of the method.
bool adds_to_a_container(Symbol method, const Models& models);

// Tests are not users, so they are left out. A name that many files have may be used in any way.
FieldUses find_field_uses(Index& index, Symbol name);
bool find_library_call(Index& index, Symbol dotted_name);
// Here tests count, since an edit must not break them.
bool find_importer(Index& index, const Code& top, Symbol name);

}  // namespace torchleak
