// The framing of messages: a `Content-Length` header, an empty line, and the body.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

namespace torchleak::lsp {

inline constexpr size_t kMaxMessageBytes = size_t{64} << 20U;

struct Frame {
  std::string body;
  // Why there is no body.
  std::string fault;
};

// After a fault it finds the next header, so one bad message costs only itself.
class FrameReader {
 public:
  // Fills the start of the buffer and returns the count, or 0 at the end.
  using Input = std::function<size_t(std::span<char>)>;

  explicit FrameReader(Input input) : input_(std::move(input)) {}
  // Nothing at the end of the input.
  std::optional<Frame> next();

 private:
  bool fill();
  std::optional<std::string> take_line();
  std::optional<Frame> take_body(size_t length);

  Input input_;
  std::string buffer_;
  size_t at_ = 0;
};

std::string framed(const std::string& body);

}  // namespace torchleak::lsp
