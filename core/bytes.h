// A compact binary form of records, for the same build to read back.
//
// A record type takes part through an overload `fields(stream, record)` that lists its fields once, for
// writing and reading alike.
#pragma once

#include <concepts>
#include <stdexcept>
#include <vector>

#include "core/ids.h"
#include "core/source.h"
#include "core/symbol_map.h"

namespace torchleak {

template <typename Given, typename Record>
concept Like = std::same_as<std::remove_const_t<Given>, Record>;

struct DamagedBytes : std::runtime_error {
  DamagedBytes() : std::runtime_error("the data is damaged") {}
};

class ByteWriter {
 public:
  template <typename... Fields>
  void operator()(const Fields&... all) {
    (write(all), ...);
  }

  std::string bytes;

 private:
  void write_number(uint64_t number) {
    for (; number >= 0x80; number >>= 7U) bytes.push_back(static_cast<char>(number | 0x80U));
    bytes.push_back(static_cast<char>(number));
  }
  void write(std::string_view text) {
    write_number(text.size());
    bytes.append(text);
  }
  void write(const std::string& text) { write(std::string_view(text)); }
  // Its text comes with its first use.
  void write(Symbol symbol) {
    if (symbol.empty()) return write_number(0);
    const auto [known, is_new] = symbols_.try_emplace(symbol, symbols_.size() + 1);
    write_number(known);
    if (is_new) write(symbol.text());
  }
  // Ranges come in nearly ascending order, so the step is short.
  void write(Range range) {
    const uint32_t step = range.begin - last_begin_;
    write_number((step << 1U) ^ (0U - (step >> 31U)));
    write_number(range.size());
    last_begin_ = range.begin;
  }
  template <typename Tag>
  void write(Id<Tag> id) {
    write_number(id.index() + 1U);
  }
  template <typename Item>
  void write(const std::vector<Item>& items) {
    write_number(items.size());
    for (const Item& item : items) write(item);
  }
  template <typename Type>
  void write(const Type& value) {
    if constexpr (std::is_unsigned_v<Type> || std::is_enum_v<Type>) {
      write_number(static_cast<uint64_t>(value));
    } else {
      fields(*this, value);
    }
  }

  SymbolMap<size_t> symbols_;
  uint32_t last_begin_ = 0;
};

// Throws DamagedBytes rather than read past the end. It cannot tell whether the values make sense.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : at_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  template <typename... Fields>
  void operator()(Fields&... all) {
    (read(all), ...);
  }

 private:
  uint64_t read_number() {
    uint64_t number = 0;
    for (unsigned shift = 0; at_ != end_ && shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(*at_++);
      number |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return number;
    }
    throw DamagedBytes();
  }
  size_t read_count() {
    const uint64_t count = read_number();
    if (count > static_cast<size_t>(end_ - at_)) throw DamagedBytes();
    return count;
  }
  std::string_view read_text() {
    const size_t size = read_count();
    at_ += size;
    return {at_ - size, size};
  }
  void read(std::string& text) { text = read_text(); }
  void read(Symbol& symbol) {
    const uint64_t number = read_number();
    if (number > symbols_.size()) throw DamagedBytes();
    if (number == symbols_.size()) symbols_.emplace_back(read_text());
    symbol = symbols_[number];
  }
  void read(Range& range) {
    const auto step = static_cast<uint32_t>(read_number());
    last_begin_ += (step >> 1U) ^ (0U - (step & 1U));
    range = {last_begin_, last_begin_ + static_cast<uint32_t>(read_number())};
  }
  template <typename Tag>
  void read(Id<Tag>& id) {
    id = Id<Tag>(read_number() - 1);
  }
  template <typename Item>
  void read(std::vector<Item>& items) {
    items.resize(read_count());
    for (Item& item : items) read(item);
  }
  template <typename Type>
  void read(Type& value) {
    if constexpr (std::is_unsigned_v<Type> || std::is_enum_v<Type>) {
      value = static_cast<Type>(read_number());
    } else {
      fields(*this, value);
    }
  }

  const char* at_;
  const char* end_;
  std::vector<Symbol> symbols_{Symbol()};
  uint32_t last_begin_ = 0;
};

template <typename Record>
std::string to_bytes(const Record& record) {
  ByteWriter writer;
  writer(record);
  return std::move(writer.bytes);
}

template <typename Record>
Record from_bytes(std::string_view bytes) {
  Record record;
  ByteReader reader(bytes);
  reader(record);
  return record;
}

}  // namespace torchleak
