// The one error type. Its kind is the exit status that it leads to.
#pragma once

#include <cerrno>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tu {

enum class ErrorKind { data = 1, usage = 2, system = 3 };

// A place in the input: "file", or "file:line" when the line is known.
struct Location {
  std::string_view file;
  uint64_t line = 0;

  std::string text() const;
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, int code = 0)
      : std::runtime_error(message), kind_(kind), code_(code) {}

  ErrorKind kind() const { return kind_; }
  // The errno value behind it, or 0.
  int code() const { return code_; }
  // The same error with `place` in front of its message.
  Error at(std::string_view place) const;

 private:
  ErrorKind kind_;
  int code_;
};

Error data_error(const std::string& problem);
Error data_error(const Location& where, const std::string& problem);
Error usage_error(const std::string& problem);
Error os_error(std::string_view action, int code = errno);

}  // namespace tu
