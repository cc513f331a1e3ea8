// Runs the subcommand that the command line asks for.
#include <algorithm>

#include "advice/advice.h"
#include "analysis/replay.h"
#include "cli/options.h"
#include "cli/program.h"
#include "history/wait.h"
#include "sys/environment.h"
#include "terminal/columns.h"
#include "views/diff.h"
#include "views/errors.h"
#include "views/fit.h"
#include "views/gantt.h"
#include "views/report.h"
#include "views/summary.h"
#include "views/trace.h"
#include "views/why.h"

namespace tu::profile {
namespace {

void summarise(const History& history, const Options& options, Output& out) {
  const bool has_no_groups = history.size() > 0 && std::ranges::none_of(history.items(), &Item::group);
  if (has_no_groups && !is_one_of(options.group_by, {"kind", "name", "host", "status"}))
    cli::warn(sformat("no record has a category, a numeric or a result called {}; profile table shows the keys",
                      quote(options.group_by)));
  const Figures figures = compute_figures(history, find_runs(history, link_items(history)));
  if (!options.json) return write_summary(history, figures, options.group_by, out);
  JsonWriter json(out.buffer());
  write_summary_members(history, figures, options.group_by, json.begin_object());
  json.end_object();
  out << '\n';
}

void give_advice(const History& history, const Options& options, Output& out) {
  const Links links = link_items(history);
  const std::vector<Run> runs = find_runs(history, links);
  if (runs.size() > 1 && run_with_most_tasks(runs).id != 0) {
    cli::say(sformat("the advice is for run {}, which has the most tasks; --run chooses another",
                     history.text(run_with_most_tasks(runs).id).substr(0, 8)));
  }
  write_advice(advise(history, links, runs), options.json, out);
}

void show(const Options& options, Output& out) {
  const KeepDetails keep = options.subcommand == "errors" ? KeepDetails::of_failures : KeepDetails::of_none;
  const History history = History::read(options.selection, options.group_by, keep);
  const size_t columns = terminal_columns(STDOUT_FILENO);
  if (options.subcommand == "trace") write_trace(history, out);
  if (options.subcommand == "summary") summarise(history, options, out);
  if (options.subcommand == "advise") give_advice(history, options, out);
  if (options.subcommand == "errors") write_errors(history, out);
  if (options.subcommand == "gantt")
    write_gantt(history,
                options.width   ? static_cast<size_t>(*options.width)
                : columns >= 40 ? columns
                                : kLineWidth,
                out);
}

int compare_runs(const Options& options) {
  Output out;
  const bool has_grown = write_diff(options.selection, options.fail_above, options.json, out);
  out.flush();
  if (has_grown) cli::say("a kind's time or memory has grown by more than --fail-above allows");
  return has_grown ? 1 : 0;
}

int run(Options options) {
  if (options.subcommand == "diff") return compare_runs(options);
  resolve_selection(options.selection);
  if (options.subcommand == "wait") return wait_for_tasks(options.selection, options.awaited, options.timeout);
  Output out;
  if (options.subcommand == "import") {
    import_files(options.selection.files, options.format,
                 [&out](const Record& record) { append_record(out.spill().buffer(), record); });
  } else if (options.subcommand == "export") {
    export_records(read_records(options.selection), options.format, out);
  } else if (options.subcommand == "report") {
    write_report(options.selection, options.predict.risk, out);
  } else if (options.subcommand == "table") {
    write_task_table(options.selection, options.table, options.json, out);
  } else if (options.subcommand == "why") {
    write_why(options.traced_file, options.selection, options.json, out);
  } else if (options.subcommand == "fit") {
    write_fit(UsageHistory::read(options.selection), options.predict.risk, options.json, out);
  } else if (const PredictOptions& wanted = options.predict; options.subcommand == "predict") {
    (wanted.slots               ? predict_allocation
     : wanted.task.kind.empty() ? predict_stream
                                : predict_one)(options.selection, wanted, out);
  } else {
    show(options, out);
  }
  out.flush();
  return 0;
}

}  // namespace
}  // namespace tu::profile

int main(int argc, char** argv) {
  return tu::cli::run_program("profile", [&] {
    const auto options = tu::profile::parse_options(argc, argv);
    return options ? tu::profile::run(*options) : 0;
  });
}
