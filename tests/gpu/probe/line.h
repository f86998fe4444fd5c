// One JSON object in the file that RAW_PROBE_LOG names.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <string>

// The clock of CUPTI's records, unless someone changes that.
inline uint64_t now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

class Line {
 public:
  explicit Line(const std::string& type) : json_(R"({"type":")" + type + '"') { number("time", now()); }

  Line& number(const std::string& key, uint64_t value) {
    json_ += ",\"" + key + "\":" + std::to_string(value);
    return *this;
  }

  Line& text(const std::string& key, const std::string& value) {
    json_ += ",\"" + key + "\":\"";
    for (const char letter : value) {
      if (letter == '"' || letter == '\\') json_ += '\\';
      json_ += letter;
    }
    json_ += '"';
    return *this;
  }

  // A single appending write, since other threads and the program itself share the file.
  void write() {
    static const int file = open(secure_getenv("RAW_PROBE_LOG"), O_WRONLY | O_CREAT | O_APPEND, 0644);
    json_ += "}\n";
    if (::write(file, json_.data(), json_.size()) < 0) std::abort();
  }

 private:
  std::string json_;
};
