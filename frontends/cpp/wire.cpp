#include "frontends/cpp/wire.h"

#include <cstring>
#include <stdexcept>

namespace torchleak::cpp {
namespace {

// Lists the fields of each record once, for writing and reading alike.
template <typename Stream, typename Record>
void transfer_fields(Stream& stream, Record& it) {
  using Type = std::remove_const_t<Record>;
  if constexpr (std::is_same_v<Type, Request>) {
    stream(it.path, it.text, it.flags, it.root, it.uses_real_headers);
  } else if constexpr (std::is_same_v<Type, ir::File>) {
    stream(it.functions, it.diagnostics, it.lost_calls, it.singletons);
  } else if constexpr (std::is_same_v<Type, ir::Function>) {
    stream(it.kind, it.name, it.qualified_name, it.parent, it.range, it.name_range, it.signature,
           it.lost_names, it.parameters, it.variables, it.temporaries, it.instructions, it.operands,
           it.blocks, it.regions, it.statements);
  } else if constexpr (std::is_same_v<Type, ir::Parameter>) {
    stream(it.name, it.range, it.kind, it.is_reference, it.binding);
  } else if constexpr (std::is_same_v<Type, ir::Instruction>) {
    stream(it.op, it.detail, it.index, it.result, it.name, it.range, it.first_operand, it.operand_count);
  } else if constexpr (std::is_same_v<Type, ir::Operand>) {
    stream(it.value, it.range, it.is_primary, it.passing);
  } else if constexpr (std::is_same_v<Type, ir::LostCall>) {
    stream(it.offset, it.callee, it.argument_names);
  } else {
    static_assert(std::is_same_v<Type, Diagnostic>);
    stream(it.offset, it.message);
  }
}

// A symbol is an address, which means nothing in another process.
template <typename Type>
constexpr bool kIsPlainData = std::is_trivially_copyable_v<Type> && !std::is_same_v<Type, Symbol> &&
                              !std::is_same_v<Type, ir::Instruction> && !std::is_same_v<Type, ir::Operand>;

template <typename Type>
concept Sequence = requires(Type& items) { items.resize(0); };

class Writer {
 public:
  template <typename... Fields>
  void operator()(const Fields&... fields) {
    (write(fields), ...);
  }

  std::string bytes;

 private:
  template <typename Type>
  void write(const Type& value) {
    if constexpr (kIsPlainData<Type>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (std::is_same_v<Type, Symbol>) {
      write(std::string(value.text()));
    } else if constexpr (Sequence<Type>) {
      write(static_cast<uint32_t>(value.size()));
      for (const auto& item : value) write(item);
    } else {
      transfer_fields(*this, value);
    }
  }
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  template <typename... Fields>
  void operator()(Fields&... fields) {
    (read(fields), ...);
  }

 private:
  void need(size_t count) const {
    if (count > rest_.size()) throw std::runtime_error("the message is cut short");
  }

  template <typename Type>
  void read(Type& value) {
    if constexpr (kIsPlainData<Type>) {
      need(sizeof value);
      std::memcpy(static_cast<void*>(&value), rest_.data(), sizeof value);
      rest_.remove_prefix(sizeof value);
    } else if constexpr (std::is_same_v<Type, Symbol>) {
      std::string text;
      read(text);
      value = text.empty() ? Symbol() : Symbol(text);
    } else if constexpr (Sequence<Type>) {
      uint32_t count = 0;
      read(count);
      need(count);
      value.resize(count);
      for (auto& item : value) read(item);
    } else {
      transfer_fields(*this, value);
    }
  }

  std::string_view rest_;
};

template <typename Message>
std::string written(const Message& message) {
  Writer writer;
  writer(message);
  return std::move(writer.bytes);
}

template <typename Message>
Message read(std::string_view bytes) {
  Message message;
  Reader reader(bytes);
  reader(message);
  return message;
}

}  // namespace

std::string encode(const Request& request) { return written(request); }
std::string encode(const ir::File& file) { return written(file); }
Request decode_request(std::string_view bytes) { return read<Request>(bytes); }
ir::File decode_file(std::string_view bytes) { return read<ir::File>(bytes); }

}  // namespace torchleak::cpp
