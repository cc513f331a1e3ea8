#include "views/summary.h"

#include <algorithm>

#include "terminal/columns.h"
#include "text/text.h"
#include "text/timestamps.h"

namespace tu::profile {
namespace {

constexpr size_t kMostRuns = 5;
constexpr size_t kMostSteps = 12;
constexpr size_t kMostGroups = 40;

double share(int64_t part, int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

std::string describe_attempts(const RunFigures& figures) {
  Strings parts;
  for (size_t status = 1; status < figures.statuses.size(); ++status) {
    if (figures.statuses[status] > 0)
      parts.push_back(sformat("{} {}", figures.statuses[status], status_name(static_cast<Status>(status))));
  }
  if (figures.statuses[0] > 0) parts.push_back(sformat("{} with no status", figures.statuses[0]));
  return join(parts, ", ") + (figures.run.nested > 0 ? sformat("; {} more nested in those", figures.run.nested) : "");
}

void write_critical_path(const History& history, const Run& run, Output& out) {
  // A long path shows only its heaviest steps, still in order.
  std::vector<int64_t> times;
  for (const PathStep& step : run.critical_path) times.push_back(step.time);
  std::ranges::sort(times, std::greater<>());
  const int64_t least = times[std::min(times.size(), kMostSteps) - 1];
  auto ties =
      std::count(times.begin(), times.begin() + static_cast<ptrdiff_t>(std::min(times.size(), kMostSteps)), least);
  std::vector<std::string_view> names;
  for (const PathStep& step : run.critical_path) names.push_back(history.name(history[step.item]));
  const size_t prefix = prefix_to_leave_out(names).size();
  std::vector<Strings> rows;
  int64_t rest = 0;
  for (const PathStep& step : run.critical_path) {
    if (step.time < least || (step.time == least && ties-- <= 0)) {
      rest += step.time;
      continue;
    }
    const Item& item = history[step.item];
    rows.push_back({sformat("{}{}{}", prefix > 0 ? "~" : "", history.name(item).substr(prefix),
                            item.attempt > 1 ? sformat(" (attempt {})", item.attempt) : ""),
                    time_cell(step.time), percent_cell(share(step.time, run.critical_time))});
  }
  if (rows.size() < times.size())
    rows.push_back({sformat("({} more)", times.size() - rows.size()), time_cell(rest),
                    percent_cell(share(rest, run.critical_time))});
  write_table(rows, out, "    ");
}

void write_groups(const Figures& figures, std::string_view grouped_by, Output& out) {
  const bool requests = std::ranges::any_of(
      figures.groups, [](const GroupFigures& group) { return group.mem_of_request || group.time_of_request; });
  std::vector<std::string_view> names;
  for (const GroupFigures& group : figures.groups) names.push_back(group.name);
  const std::string_view prefix = prefix_to_leave_out(names);
  if (!prefix.empty()) write_wrapped("", sformat("Each {} begins with {}", grouped_by, prefix), out);
  std::vector<Strings> rows{
      {std::string(grouped_by), "count", "failed", "total", "median", "longest", "CPU", "memory"}};
  std::vector<Strings> against{{"use against request", "memory", "time"}};
  std::vector<Strings> gpus{{"use of GPUs", "busy", "memory", "of request"}};
  for (const GroupFigures& group : std::span(figures.groups).first(std::min(figures.groups.size(), kMostGroups))) {
    const std::string name(group.name.empty() ? "(none)" : group.name.substr(prefix.size()));
    rows.push_back({name, std::to_string(group.count), std::to_string(group.failures),
                    time_cell(group.median_time ? group.total_time : kUnknown), time_cell(group.median_time),
                    time_cell(group.longest_time), percent_cell(group.cpu_efficiency), size_cell(group.largest_mem)});
    if (group.mem_of_request || group.time_of_request)
      against.push_back({name, percent_cell(group.mem_of_request), percent_cell(group.time_of_request)});
    if (group.gpu_busy || group.largest_gpu_mem) {
      gpus.push_back({name, percent_cell(group.gpu_busy), size_cell(group.largest_gpu_mem),
                      percent_cell(group.gpu_mem_of_request)});
    }
  }
  write_table(rows, out);
  if (figures.groups.size() > kMostGroups)
    out << sformat("({} more; --json has them all)\n", figures.groups.size() - kMostGroups);
  if (requests) write_table(against, out << '\n');
  if (gpus.size() > 1) write_table(gpus, out << '\n');
}

void write_run(const History& history, const RunFigures& figures, JsonWriter& json) {
  const Run& run = figures.run;
  json.begin_object().field("run", run.id == 0 ? std::nullopt : std::optional(history.text(run.id)));
  json.field("attempts", run.outermost.size()).field("nested", run.nested).key("statuses").begin_object();
  for (size_t status = 1; status < figures.statuses.size(); ++status)
    json.field(status_name(static_cast<Status>(status)), figures.statuses[status]);
  json.end_object()
      .field("start_us", if_known(run.start))
      .field("elapsed_us", if_known(run.elapsed()))
      .field("work_us", run.work);
  json.field("wait_us", figures.waited).field("cpu_us", figures.cpu).field("parallelism", figures.parallelism);
  json.field("most_at_once", figures.most_at_once)
      .field("critical_path_us", run.knows_dependencies ? std::optional(run.critical_time) : std::nullopt)
      .key("critical_path")
      .begin_array();
  for (const PathStep& step : run.critical_path) {
    json.begin_object()
        .field("name", history.name(history[step.item]))
        .field("wall_us", step.time)
        .field("share", share(step.time, run.critical_time))
        .end_object();
  }
  json.end_array().field("largest_mem_bytes",
                         figures.largest == kNone ? std::nullopt : std::optional(history[figures.largest].mem));
  json.field("peak_mem_bytes", figures.memory_peak).field("gpus", figures.gpus);
  json.field("gpu_idle_us", figures.gpus > 0 ? std::optional(figures.gpu_idle) : std::nullopt)
      .key("imbalance")
      .begin_array();
  for (const Imbalance& each : figures.imbalances) {
    const Item& slowest = history[each.slowest];
    json.begin_object()
        .field("name", history.name(slowest))
        .field("ranks", each.ranks)
        .field("slowest_rank", slowest.rank);
    json.field("wall", each.wall).field("cpu", each.cpu).field("mem", each.mem).end_object();
  }
  json.end_array().end_object();
}

}  // namespace

std::string run_title(const History& history, const RunFigures& figures) {
  const Run& run = figures.run;
  std::string title = history.joins_runs() ? "The latest attempts"
                      : run.id != 0        ? "Run " + printable(history.text(run.id).substr(0, 8))
                      : run.separate > 0   ? sformat("{} separate commands", run.separate)
                                           : counted(run.outermost.size(), "task");
  if (run.start != kUnknown) title += ", " + format_timestamp(run.start);
  if (figures.hosts > 0) title += ", on " + counted(figures.hosts, "host");
  return title;
}

StringMap describe_run(const History& history, const RunFigures& figures) {
  const Run& run = figures.run;
  StringMap lines{{"attempts", describe_attempts(figures)}};
  lines.emplace_back("time", (run.start != kUnknown ? time_cell(run.elapsed()) + " elapsed, for " : "") +
                                 time_cell(run.work) + " of work" +
                                 (figures.cpu ? sformat(" using {} of CPU", time_cell(figures.cpu)) : ""));
  if (figures.parallelism)
    lines.emplace_back("parallelism",
                       sformat("{:.1f} on average, {} at most", *figures.parallelism, figures.most_at_once));
  if (figures.waited >= 10'000)
    lines.emplace_back("waiting", time_cell(figures.waited) + " in all, for slots and resources");
  if (figures.largest != kNone) {
    const Item& largest = history[figures.largest];
    std::string text =
        sformat("{} in the largest task ({})", size_cell(largest.mem), shortened(history.name(largest), 40));
    if (figures.memory_peak) text += sformat("; {} at once", size_cell(figures.memory_peak));
    if (figures.memory_peak && figures.hosts > 1) text += " on " + shortened(history.text(figures.peak_host), 40);
    lines.emplace_back("memory", text);
  }
  if (figures.gpus > 0) {
    lines.emplace_back(
        "GPUs", sformat("{} used; idle for {} ({}), when no task held them", figures.gpus, time_cell(figures.gpu_idle),
                        percent_cell(share(figures.gpu_idle, run.elapsed()) / static_cast<double>(figures.gpus))));
  }
  for (const Imbalance& each : std::span(figures.imbalances).first(std::min<size_t>(figures.imbalances.size(), 3))) {
    const Item& slowest = history[each.slowest];
    lines.emplace_back("ranks",
                       sformat("{}: rank {} of {} took {:.2f} times the mean{}", shortened(history.name(slowest), 40),
                               slowest.rank, each.ranks, each.wall,
                               each.cpu ? sformat("; the busiest used {:.2f} times the mean CPU", *each.cpu) : ""));
  }
  if (run.critical_time > 0) {
    std::string text = time_cell(run.critical_time) + ", the best that more slots could give";
    if (run.elapsed() > 0) text += sformat(" ({} of elapsed)", percent_cell(share(run.critical_time, run.elapsed())));
    lines.emplace_back("critical path", text);
  }
  return lines;
}

void write_summary(const History& history, const Figures& figures, std::string_view grouped_by, Output& out) {
  if (history.size() == 0) {
    out << "No records.\n";
    return;
  }
  if (figures.runs.size() > kMostRuns)
    out << sformat("The last {} of {} runs; --run chooses, and --json has them all.\n\n", kMostRuns,
                   figures.runs.size());
  for (const RunFigures& each : std::span(figures.runs).last(std::min(figures.runs.size(), kMostRuns))) {
    out << run_title(history, each) << '\n';
    for (const auto& [label, text] : describe_run(history, each)) write_wrapped(sformat("  {:<15}", label), text, out);
    if (each.run.critical_time > 0) write_critical_path(history, each.run, out);
    out << '\n';
  }
  write_groups(figures, grouped_by, out);
}

void write_summary_members(const History& history, const Figures& figures, std::string_view grouped_by,
                           JsonWriter& json) {
  json.key("runs").begin_array();
  for (const RunFigures& run : figures.runs) write_run(history, run, json);
  json.end_array().field("by", grouped_by).key("groups").begin_array();
  for (const GroupFigures& group : figures.groups) {
    json.begin_object().field("name", group.name).field("count", group.count).field("failures", group.failures);
    json.field("total_us", group.median_time ? std::optional(group.total_time) : std::nullopt)
        .field("median_us", group.median_time)
        .field("longest_us", group.longest_time);
    json.field("cpu_efficiency", group.cpu_efficiency).field("largest_mem_bytes", group.largest_mem);
    json.field("mem_of_request", group.mem_of_request).field("time_of_request", group.time_of_request);
    json.field("gpu_busy", group.gpu_busy).field("largest_gpu_mem_bytes", group.largest_gpu_mem);
    json.field("gpu_mem_of_request", group.gpu_mem_of_request).end_object();
  }
  json.end_array();
}

}  // namespace tu::profile
