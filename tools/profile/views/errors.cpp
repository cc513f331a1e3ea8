#include "views/errors.h"

#include <map>
#include <unordered_map>

#include "sys/environment.h"
#include "terminal/columns.h"
#include "text/text.h"
#include "text/timestamps.h"

namespace tu::profile {

void write_errors(const History& history, Output& out) {
  std::unordered_map<Node, Index> last_success;
  std::unordered_map<Node, int64_t> last_start_in_run;
  for (Index index = 0; index < history.size(); ++index) {
    if (history[index].status == Status::ok) last_success[history[index].name] = index;
    if (history[index].has_times()) last_start_in_run[history[index].run] = history[index].start;
  }
  // A skipped task has no time of its own, so the last start in its run stands in.
  const auto is_ok_later = [&](const Item& item) {
    const auto success = last_success.find(item.name);
    const auto run = last_start_in_run.find(item.run);
    if (success == last_success.end()) return false;
    const int64_t start = history[success->second].start;
    if (item.has_times()) return start >= item.end();
    return item.status == Status::skipped && run != last_start_in_run.end() && start > run->second;
  };
  const bool colour = wants_colour(STDOUT_FILENO);
  std::map<std::string_view, std::vector<Index>> skipped;
  for (Index index = 0; index < history.size(); ++index) {
    const Item& item = history[index];
    if (item.status == Status::skipped) skipped[history.text(item.message)].push_back(index);
    if (!is_failure(item.status) && item.status != Status::cancelled) continue;
    Strings facts{std::string(status_name(item.status))};
    if (item.attempt > 1) facts.push_back(sformat("attempt {}", item.attempt));
    if (item.rank >= 0) facts.push_back(sformat("rank {}", item.rank));
    if (item.host != 0) facts.push_back("on " + printable(history.text(item.host)));
    const Details& details = history.details(item);
    if (!details.slurm_id.empty()) facts.push_back("job " + printable(details.slurm_id));
    if (item.start != kUnknown) facts.push_back(format_timestamp(item.start));
    if (is_ok_later(item)) facts.emplace_back("ok later");
    out << (colour ? "\033[1;31m" : "") << printable(history.name(item)) << (colour ? "\033[m" : "") << ": "
        << join(facts, ", ") << '\n';
    const bool has_one_file = details.stdout_path == details.stderr_path;
    if (!details.stdout_path.empty()) out << "  output: " << printable(details.stdout_path) << '\n';
    if (!details.stderr_path.empty() && !has_one_file) out << "  errors: " << printable(details.stderr_path) << '\n';
    constexpr size_t kLongestCommand = 2000;
    if (!details.command.empty()) out << "  $ " << shortened(details.command, kLongestCommand) << '\n';
    if (item.message == 0) continue;
    std::string_view lead = "  ";
    for (const std::string_view line : split(history.text(item.message), '\n'))
      out << std::exchange(lead, "  | ") << printable(line) << '\n';
  }
  for (const auto& [reason, items] : skipped) {
    Strings names;
    for (size_t i = 0; i < std::min<size_t>(items.size(), 10); ++i)
      names.push_back(shortened(history.name(history[items[i]]), 60) +
                      (is_ok_later(history[items[i]]) ? " (ok later)" : ""));
    out << sformat("{} skipped{}{}\n", items.size(), reason.empty() ? "" : ": ", printable(reason));
    write_wrapped("  ", join(names, ", ") + (items.size() > names.size() ? ", ..." : ""), out);
  }
}

}  // namespace tu::profile
