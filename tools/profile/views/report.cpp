#include "views/report.h"

#include <cmath>

#include "advice/advice.h"
#include "analysis/lanes.h"
#include "analysis/load.h"
#include "report_page.h"
#include "terminal/columns.h"
#include "text/text.h"
#include "views/fit.h"
#include "views/report_results.h"
#include "views/summary.h"

namespace tu::profile {
namespace {

void write_runs(const History& history, const Figures& figures, JsonWriter& json) {
  json.key("runSummaries").begin_array();
  for (const RunFigures& run : std::span(figures.runs).last(std::min<size_t>(figures.runs.size(), 10))) {
    json.begin_object().field("title", run_title(history, run)).key("lines").begin_array();
    for (const auto& [label, text] : describe_run(history, run)) json.value(Strings{label, text});
    json.end_array().end_object();
  }
  json.end_array();
}

std::string in_lines(std::string_view text) {
  Strings lines;
  for (const std::string_view line : split(text, '\n')) lines.push_back(printable(line));
  return join(lines, "\n");
}

std::string listed(const StringMap& values) {
  Strings pairs;
  for (const auto& [key, value] : values) pairs.push_back(printable(sformat("{} = {}", key, value)));
  return join(pairs, "\n");
}

// Writes an array for each task, with its fields in the order of the page's taskFields.
void write_tasks(const History& history, const Layout& layout, const Figures& figures, JsonWriter& json) {
  std::vector<bool> critical(history.size());
  for (const RunFigures& run : figures.runs) {
    for (const PathStep& step : run.run.critical_path) critical[step.item] = true;
  }
  const std::vector<uint32_t> order = layout.lane_order();
  std::vector<int64_t> row_of(order.size());
  json.key("lanes").begin_array();
  for (size_t row = 0; row < order.size(); ++row) {
    row_of[order[row]] = static_cast<int64_t>(row);
    const std::string host =
        layout.hosts.size() > 1 ? printable(layout.hosts[layout.lanes[order[row]].host]) + " " : "";
    json.value(host + layout.lane_name(order[row]));
  }
  json.end_array().key("tasks").begin_array();
  for (Index index = 0; index < history.size(); ++index) {
    const Item& item = history[index];
    const Box& box = layout.boxes[index];
    json.begin_array()
        .value(printable(history.name(item)))
        .value(printable(history.text(item.group)))
        .value(status_name(item.status));
    json.value(box.lane == kNone ? -1 : row_of[box.lane])
        .value(if_known(box.lane == kNone ? kUnknown : box.start))
        .value(if_known(item.wall));
    json.value(if_known(item.wait))
        .value(if_known(item.cpu))
        .value(if_known(item.mem))
        .value(critical[index] ? 1 : 0)
        .value(item.parent != kNone ? 1 : 0);
    json.value(in_lines(history.text(item.message))).value(if_known(item.gpu_mem)).value(item.gpu_busy());
    const Details& details = history.details(item);
    json.value(in_lines(details.command)).value(listed(details.parameters)).value(listed(details.results));
    json.value(printable(history.text(item.host))).value(printable(details.slurm_id));
    json.value(printable(details.stdout_path)).value(printable(details.stderr_path)).value(item.attempt).end_array();
  }
  json.end_array();
}

void write_memory(const History& history, const Layout& layout, JsonWriter& json) {
  const auto hosts = outermost_by_host(history);
  json.key("memory").begin_array();
  for (const auto& [host, items] : hosts) {
    json.begin_object().field("host", printable(history.text(host))).key("points").begin_array();
    for (const Load& load : load_over_time(history, items, std::max<size_t>(20'000 / hosts.size(), 200))) {
      json.begin_array().value(load.time - layout.origin).value(std::round(load.memory)).end_array();
    }
    json.end_array().end_object();
  }
  json.end_array();
}

}  // namespace

void write_report(const Selection& selection, double risk, Output& out) {
  History history("kind", KeepDetails::of_all);
  if (selection.latest) history.join_runs();
  UsageHistory usage;
  TaskRows tasks;
  read_selection(
      selection,
      [&](const Record& record) {
        history.add(record);
        usage.add(record, kinds_of(record));
        tasks.add(record);
      },
      {}, [&tasks](const Record& record) { tasks.note_files(record); });
  usage.finish();
  history.finish();
  const Layout layout = lay_out(history);
  const Links links = link_items(history);
  std::vector<Run> runs = find_runs(history, links);
  const std::vector<Advice> advice = advise(history, links, runs);
  const Figures figures = compute_figures(history, std::move(runs));
  std::string data;
  JsonWriter json(data);
  json.begin_object().field("end", layout.end);
  write_summary_members(history, figures, "kind", json);
  json.key("advice").begin_array();
  for (const Advice& each : advice) json.value(printable(each.message));
  std::vector<std::string_view> names;
  for (const Item& item : history.items()) names.push_back(history.name(item));
  json.end_array().field("prefix", printable(prefix_to_leave_out(names)));
  write_runs(history, figures, json);
  write_tasks(history, layout, figures, json);
  write_memory(history, layout, json);
  const std::vector<TaskRow> rows = tasks.finish();
  write_trials(rows, json.key("trials"));
  write_graph_of_kinds(rows, json.key("graph"));
  write_fit_plots(usage, risk, json.field("risk", risk).key("fits"));
  json.end_object();

  constexpr std::string_view kSlot = "/*DATA*/";
  const size_t slot = kReportPage.find(kSlot);
  // With no "<" in it, nothing in the data can end the script element or open a comment.
  out << kReportPage.substr(0, slot) << replace_all(data, "<", "\\u003c") << kReportPage.substr(slot + kSlot.size());
}

}  // namespace tu::profile
