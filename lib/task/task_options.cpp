#include "task/task_options.h"

#include <filesystem>

#include "sys/paths.h"

namespace tu {

void add_input_size(const std::string& path, NumberMap& numerics) {
  namespace fs = std::filesystem;
  double& total = entry(numerics, "input_bytes");
  try {
    if (!fs::is_directory(path)) {
      total += static_cast<double>(fs::file_size(path));
      return;
    }
    for (const fs::directory_entry& file : fs::recursive_directory_iterator(path)) {
      if (file.is_regular_file()) total += static_cast<double>(file.file_size());
    }
  } catch (const fs::filesystem_error& error) {
    throw os_error("cannot tell the size of " + path, error.code().value());
  }
}

std::pair<std::string, std::string> key_and_value(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) throw usage_error(quote(text) + " is not KEY=VALUE");
  return {text.substr(0, equals), text.substr(equals + 1)};
}

cli::Command::Handler into_map(StringMap& map) {
  return [&map](const std::string& text) {
    const auto [key, value] = key_and_value(text);
    entry(map, key) = value;
  };
}

void declare_features(cli::Command& command, Task& task) {
  command.option("--category", "K=V", "a setting that its needs depend on", into_map(task.categories));
  command.option("--numeric", "K=N", "a number that its needs grow with", [&task](const std::string& text) {
    const auto [key, value] = key_and_value(text);
    entry(task.numerics, key) = parse_number(value);
  });
}

}  // namespace tu
