#include "task/task.h"

#include <algorithm>
#include <array>

namespace tu {

constexpr std::array<std::string_view, 4> kPolicyNames{"stop", "skip", "ignore", "kill"};

OnFailure parse_on_failure(std::string_view word) {
  const auto* found = std::ranges::find(kPolicyNames, word);
  if (found == kPolicyNames.end()) throw data_error(quote(word) + " is not one of stop, skip, ignore, kill");
  return static_cast<OnFailure>(found - kPolicyNames.begin());
}

CommandLine Task::wrapped(const CommandLine& command) const {
  if (!command.is_script || shell.empty()) return wrap.empty() ? command : CommandLine{wrap + command.argv()};
  return {wrap + shell + (shell.back() == "-c" ? Strings() : Strings{"-c"}) + command.words};
}

static std::string in_units(Micros time) {
  return time.count() % 1'000'000 == 0 ? sformat("{}s", time.count() / 1'000'000) : sformat("{}us", time.count());
}

static std::string in_units(int64_t bytes) {
  return bytes % kMiB == 0 ? sformat("{}M", bytes / kMiB) : sformat("{}B", bytes);
}

void append_task(std::string& out, const Task& task) {
  JsonWriter json(out);
  json.begin_object();
  Task::each_field(task, [&json](std::string_view key, const auto& member, auto... /*form*/) {
    using Member = std::remove_cvref_t<decltype(member)>;
    if constexpr (std::same_as<Member, std::optional<Micros>> || std::same_as<Member, std::optional<int64_t>>) {
      if (member) json.field(key, in_units(*member));
    } else if constexpr (std::integral<Member>) {
      if (member != Member()) json.field(key, member);
    } else {
      json.known(key, member);
    }
  });
  json.end_object();
  out += '\n';
}

std::string failure_line(std::string_view problem) {
  std::string line;
  JsonWriter(line).begin_object().field("name", std::string_view()).field(kFailureKey, problem).end_object();
  return line + '\n';
}

void write_json(JsonWriter& json, const CommandLine& command) {
  command.is_script ? json.value(command.words.front()) : json.value(command.words);
}

void write_json(JsonWriter& json, OnFailure policy) { json.value(kPolicyNames.at(static_cast<size_t>(policy))); }

}  // namespace tu
