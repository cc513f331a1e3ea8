#include "process/child_environment.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/environment.h"

namespace tu {
namespace {

bool names_variable(std::string_view entry, std::string_view name) {
  return entry.starts_with(name) && (entry.size() == name.size() || entry[name.size()] == '=');
}

}  // namespace

void Environment::set(const std::string& name, const std::string& value) {
  unset(name);
  changes_.back().append("=").append(value);
}

void Environment::unset(const std::string& name) {
  std::erase_if(changes_, [&name](const std::string& change) { return names_variable(change, name); });
  changes_.push_back(name);
}

std::optional<std::string> Environment::get(const std::string& name) const {
  for (const std::string& change : changes_) {
    if (!names_variable(change, name)) continue;
    if (change.size() == name.size()) return std::nullopt;
    return change.substr(name.size() + 1);
  }
  return env(name.c_str());
}

std::vector<const char*> Environment::entries() const {
  std::vector<const char*> all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "="));
    const auto replaces = [name](const std::string& change) { return names_variable(change, name); };
    if (std::none_of(changes_.begin(), changes_.end(), replaces)) all.push_back(*entry);
  }
  for (const std::string& change : changes_) {
    if (change.find('=') != std::string::npos) all.push_back(change.c_str());
  }
  all.push_back(nullptr);
  return all;
}

}  // namespace tu
