// The intermediate representation: per function, a control-flow graph of simple operations.
//
// A file's IR depends on nothing but its bytes. Local names are resolved; imports stay symbolic.
#pragma once

#include <span>
#include <vector>

#include "core/finding.h"
#include "core/ids.h"
#include "core/source.h"
#include "core/symbol.h"

namespace torchleak::ir {

using BlockId = Id<struct BlockTag>;
using RegionId = Id<struct RegionTag>;
using FunctionId = Id<struct FunctionTag>;

// A variable can be assigned many times. A temporary is assigned once, before all its uses.
struct Register {
  enum class Kind : uint8_t { None, Variable, Temporary };
  Kind kind = Kind::None;
  uint32_t index = 0;

  explicit operator bool() const { return kind != Kind::None; }
  bool is_variable() const { return kind == Kind::Variable; }
  bool operator==(const Register&) const = default;
};

enum class Spread : uint8_t { None, Positional, Keywords };

// What the callee's declaration, or the argument's type, says about a native argument.
enum class Passing : uint8_t { Value, ReadOnly, Reference, Callable };

struct Operand {
  Register value;
  Range range;
  // For the object of a native `LoadField`, the class that declares the field, if that is known.
  Symbol keyword;
  Spread spread = Spread::None;
  // `.method()` can be written after it without parentheses.
  bool is_primary = true;
  Passing passing = Passing::Value;
};

// A store with no value operand deletes.
//
// In native code a variable, `LoadGlobal`, `LoadField`, `LoadItem` and `Dereference` stand for a place,
// which is read where a value is needed. A reference is a pointer that is always dereferenced.
enum class Op : uint8_t {
  Constant,     // detail: Literal; name: its text
  Unknown,      // code that was not understood; it may do anything to its operands
  Assign,       // result = [value]
  LoadCell,     // index
  StoreCell,    // index, [value]
  LoadGlobal,   // name
  StoreGlobal,  // name, [value]
  LoadMember,   // name, in the class whose body this is
  StoreMember,  // name, [value]
  LoadField,    // name, object
  StoreField,   // name, object, [value]
  LoadItem,     // container, key
  StoreItem,    // container, key, [value]
  Append,       // container, value
  Import,       // name: dotted module; index: leading dots
  Build,        // detail: Shape; the elements, or keys and values in turn
  Unpack,       // sequence; detail: Pick; index
  Arithmetic,   // detail: Operator; its operands; native index: which operator, 1 being `++`
  Update,       // detail: Operator; target, value: an augmented assignment
  Compare,      // detail: Comparison; left, right
  Not,          // value
  Call,         // callee, arguments
  CallMethod,   // name, receiver, arguments
  Closure,      // index: function; default values, or native captures; or name: a native function
  Class,        // index: its body; bases. In native code, name: what the next call makes an object of
  Decorate,     // decorator, definition
  Next,         // iterable: the element for this turn of the enclosing loop
  Declare,      // variable: it begins anew; the range is that of its scope
  AddressOf,    // place
  Dereference,  // pointer
  Store,        // place, value
  Construct,    // name: the constructor; the new object's place, arguments
  Enter,        // a scoped object: a context manager; in native code, name: its destructor
  Exit,         // the same object, when its scope ends; in native code with none, all in the range
  Catch,        // [type]: the exception being handled
  // These end a block.
  Branch,  // [condition]: to `next` if true, else to `alternative`
  Yield,   // [value]
  Return,  // [value]
  Raise,   // [exception]
};

enum class Literal : uint8_t { None, False, True, Integer, Text, Other };
enum class Shape : uint8_t { List, Tuple, Set, Dict, Generator, Slice, Text };
enum class Operator : uint8_t { Other, Sum, Product, Quotient };
enum class Pick : uint8_t { FromStart, FromEnd, Rest };
enum class Comparison : uint8_t { Is, IsNot, Equal, NotEqual, In, NotIn, Less, Greater };

// The detail of a Python call.
enum class Wait : uint8_t { None, Awaited };
// The detail of a native call. Its index is the callee's signature, or 0 if that is not known.
enum class Dispatch : uint8_t { Direct, Unresolved, Virtual, NoReturn, Kernel };
// The detail of a native `LoadGlobal`.
enum class Holds : uint8_t { Other, Tensors, SmartPointers };
// The detail of a native `Branch`.
enum class Test : uint8_t { Other, LoopGoesOn };

struct Instruction {
  Op op = Op::Unknown;
  uint8_t detail = 0;
  uint32_t index = 0;
  Register result;
  Symbol name;
  Range range;
  uint32_t first_operand = 0;
  uint32_t operand_count = 0;

  template <typename Detail>
  Detail as() const {
    return static_cast<Detail>(detail);
  }
};

// Blocks are ordered so that every edge goes forward, except those back to a loop's first block.
struct Block {
  uint32_t first_instruction = 0;
  uint32_t end_instruction = 0;
  RegionId region;
  BlockId next;
  BlockId alternative;
  // Where an exception goes.
  BlockId handler;
};

enum class RegionKind : uint8_t {
  Body,
  Arm,  // one side of a branch
  Loop,
  Guarded,  // code whose exceptions are caught
  Handler,
  Cleanup,  // code that runs on every way out, exceptions too; it is repeated at each normal exit
};

// A run of consecutive blocks that one construct controls. Regions nest.
struct Region {
  RegionKind kind = RegionKind::Body;
  RegionId parent;
  // The other arm of the same branch, or the code that a handler guards.
  RegionId partner;
  BlockId first_block;
  BlockId end_block;
  // Where a loop goes when its condition fails; nothing if it cannot.
  BlockId exit;
  Range range;
};

enum class ParameterKind : uint8_t { Positional, KeywordOnly, ExtraPositional, ExtraKeywords };

// A declared type as a dotted name, less any `Optional`. Empty if there is none, or it is not that simple.
// A native type is one part, as Clang spells it.
using TypeName = std::vector<Symbol>;

// The type that an assignment declares for its target.
struct Annotation {
  // The store.
  uint32_t instruction = 0;
  TypeName type;
};

struct Parameter {
  Symbol name;
  Range range;
  ParameterKind kind = ParameterKind::Positional;
  bool has_default = false;
  bool is_reference = false;
  TypeName type;
  // Binds it to its variable or cell; the call supplies the value.
  Instruction binding;
};

// A variable that closures share.
struct Cell {
  Symbol name;
  // Its index among the enclosing function's cells, if it is captured from there.
  Id<Cell> outer;
};

struct Statement {
  Range range;
  // The part before the body; all of a simple statement.
  Range header;
};

// A native method's first parameter is its object. A native lambda's captures are keyword-only parameters.
enum class FunctionKind : uint8_t { Module, ClassBody, Function, Lambda, Method, Constructor, Destructor };

struct Function {
  FunctionKind kind = FunctionKind::Function;
  Symbol name;
  Symbol qualified_name;
  FunctionId parent;
  Range range;
  Range name_range;
  bool is_generator = false;
  bool is_async = false;
  // An exception that leaves it ends the process.
  bool is_noexcept = false;
  // For a native method, all that its class derives from.
  std::vector<Symbol> bases;
  // Tells overloads apart.
  uint32_t signature = 0;
  // Names in its source that the parser's recovery dropped.
  std::vector<Symbol> lost_names;
  std::vector<Parameter> parameters;
  TypeName return_type;
  // In the order of their instructions.
  std::vector<Annotation> annotations;
  // A variable made by the front end has no name.
  std::vector<Symbol> variables;
  std::vector<Cell> cells;
  // For each temporary, the instruction that assigns it.
  std::vector<uint32_t> temporaries;
  std::vector<Instruction> instructions;
  std::vector<Operand> operands;
  std::vector<Block> blocks;
  std::vector<Region> regions;
  // In source order.
  std::vector<Statement> statements;

  std::span<const Operand> operands_of(const Instruction& instruction) const {
    return std::span(operands).subspan(instruction.first_operand, instruction.operand_count);
  }
  std::span<const Instruction> instructions_of(const Region& region) const;
  // The instruction that computes a temporary; null for any other register.
  const Instruction* definition_of(Register value) const;
  // Null if the store declares no type.
  const TypeName* annotation_of(const Instruction& store) const;
  // It is all of a statement, so nothing is done with its result.
  bool is_statement(const Instruction& instruction) const;
  // The innermost statement around `range`, or null.
  const Statement* statement_at(Range range) const;
};

// A call that the parser's recovery dropped.
struct LostCall {
  uint32_t offset = 0;
  Symbol callee;
  std::vector<Symbol> argument_names;
};

// A name in Python code that no instruction stands for, as in an assertion, a pattern or a magic.
struct Mention {
  Symbol name;
  Range range;
};

struct File {
  // The first is the file's own top level.
  std::vector<Function> functions;
  // An `Import` for each `from ... import *`.
  std::vector<Instruction> wildcard_imports;
  std::vector<Diagnostic> diagnostics;
  std::vector<LostCall> lost_calls;
  std::vector<Mention> mentions;
  // Classes that have an instance with static storage.
  std::vector<Symbol> singletons;

  // The innermost function whose statements hold `range`.
  const Function& function_at(Range range) const;
};

}  // namespace torchleak::ir
