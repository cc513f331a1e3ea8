#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tu {

// The environment of this process, with changes.
class Environment {
 public:
  void set(const std::string& name, const std::string& value);
  void unset(const std::string& name);
  std::optional<std::string> get(const std::string& name) const;
  // Null-terminated, and valid until the next change.
  std::vector<const char*> entries() const;

 private:
  std::vector<std::string> changes_;  // "NAME=value", or "NAME" for one that is unset
};

}  // namespace tu
