#include "error/error.h"

#include <system_error>

namespace tu {

std::string Location::text() const { return std::string(file) + (line != 0 ? ":" + std::to_string(line) : ""); }

Error Error::at(std::string_view place) const { return {kind_, std::string(place) + ": " + what(), code_}; }

Error data_error(const std::string& problem) { return {ErrorKind::data, problem}; }

Error data_error(const Location& where, const std::string& problem) { return data_error(problem).at(where.text()); }

Error usage_error(const std::string& problem) { return {ErrorKind::usage, problem}; }

Error os_error(std::string_view action, int code) {
  return {ErrorKind::system, std::string(action) + ": " + std::generic_category().message(code), code};
}

}  // namespace tu
