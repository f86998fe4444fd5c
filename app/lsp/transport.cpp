#include "app/lsp/transport.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace torchleak::lsp {
namespace {

constexpr size_t kChunkBytes = size_t{64} << 10U;
// Of a longer line only the end can be a header.
constexpr size_t kMaxLineBytes = 1024;
constexpr std::string_view kLengthHeader = "content-length:";

// It may follow the rest of a body whose length was given too short.
std::optional<size_t> length_in(std::string line) {
  std::ranges::transform(line, line.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const size_t header = line.rfind(kLengthHeader);
  if (header == std::string::npos) return std::nullopt;
  const size_t digits = std::min(line.find_first_not_of(" \t", header + kLengthHeader.size()), line.size());
  size_t length = 0;
  const auto [end, error] = std::from_chars(line.data() + digits, line.data() + line.size(), length);
  const bool is_whole =
      line.find_first_not_of(" \t", static_cast<size_t>(end - line.data())) == std::string::npos;
  return error == std::errc() && is_whole ? std::optional(length) : std::nullopt;
}

}  // namespace

bool FrameReader::fill() {
  buffer_.resize(kChunkBytes);
  buffer_.resize(input_(buffer_));
  at_ = 0;
  return !buffer_.empty();
}

std::optional<std::string> FrameReader::take_line() {
  std::string line;
  while (at_ < buffer_.size() || fill()) {
    const size_t end = std::min(buffer_.find('\n', at_), buffer_.size());
    line.append(buffer_, at_, end - at_);
    line.erase(0, line.size() - std::min(line.size(), kMaxLineBytes));
    at_ = end + 1;
    if (end == buffer_.size()) continue;
    if (line.ends_with('\r')) line.pop_back();
    return line;
  }
  return std::nullopt;
}

std::optional<Frame> FrameReader::take_body(size_t length) {
  Frame frame;
  if (length > kMaxMessageBytes)
    frame.fault = fmt::format("a message may have {} MiB", kMaxMessageBytes >> 20U);
  while (length > 0) {
    if (at_ >= buffer_.size() && !fill()) return std::nullopt;
    const size_t count = std::min(length, buffer_.size() - at_);
    if (frame.fault.empty()) frame.body.append(buffer_, at_, count);
    at_ += count;
    length -= count;
  }
  return frame;
}

std::optional<Frame> FrameReader::next() {
  std::optional<size_t> length;
  bool has_headers = false;
  while (const std::optional<std::string> line = take_line()) {
    if (!line->empty()) {
      has_headers = true;
      if (const std::optional<size_t> given = length_in(*line)) length = given;
    } else if (length) {
      return take_body(*length);
    } else if (has_headers) {
      return Frame{.fault = "a message has no valid Content-Length"};
    }
  }
  return std::nullopt;
}

std::string framed(const std::string& body) {
  return fmt::format("Content-Length: {}\r\n\r\n{}", body.size(), body);
}

}  // namespace torchleak::lsp
