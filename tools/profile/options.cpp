#include "options.h"

#include <algorithm>

#include "base/text.h"
#include "cli/command.h"
#include "task/task_options.h"
#include "timestamps.h"

namespace tu::profile {
namespace {

// For predict, --kind is what is asked about, and no filter.
void declare_filters(cli::Command& command, Selection& selection, bool by_kind = true) {
  command.section("Which records");
  command.texts("--run", "ID", selection.runs, "of the run whose id starts so");
  if (by_kind) command.texts("--kind", "PATTERN", selection.kinds, "of this kind");
  command.texts("--name", "PATTERN", selection.names, "with this name");
  command.option("--since", "WHEN", "started then or later: 2026-12-25T14:30, or 2h ago as 2h",
                 [&selection](const std::string& text) { selection.since = parse_moment(text); });
  command.option("--until", "WHEN", "started then or earlier",
                 [&selection](const std::string& text) { selection.until = parse_moment(text); });
  command.flag("--strict", selection.strict, "a line that is no record is an error");
}

void reads_records(cli::Command& command, Options& options) {
  command.operands("[LOG...]", options.selection.files);
  declare_filters(command, options.selection);
}

void declare_risk(cli::Command& command, Options& options) {
  command.option("--risk", "P", "the chance of exceeding a bound (default: 0.05)",
                 [&risk = options.predict.risk](const std::string& text) {
                   risk = parse_number(text);
                   if (risk < 1e-6 || risk >= 1)
                     throw usage_error("the risk must be from 0.000001 to below 1; 5% is 0.05");
                 });
}

void declare_sizing(cli::Command& profile, Options& options) {
  cli::Command& fit =
      profile.subcommand("fit", "Show each kind's model, and how well it does.", "profile fit run.jsonl");
  declare_risk(fit, options);
  fit.flag("--json", options.json, "for scripts");
  reads_records(fit, options);

  PredictOptions& wanted = options.predict;
  cli::Command& predict = profile.subcommand("predict", "Size one task, a stream of tasks, or a whole run.",
                                             "size=$(profile predict --history run.jsonl --kind align) &&\n"
                                             "           sbatch $size job.sh");
  predict.operands("[TASKS...]", wanted.task_files);
  predict.texts("--history", "LOG", options.selection.files, "the records to learn from (required)");
  predict.text("--kind", "KIND", wanted.task.kind, "print sbatch flags for one task of this kind");
  declare_features(predict, wanted.task);
  predict.integer("--slots", wanted.slots, 1, 100'000, "print sbatch flags for the whole run at -j N");
  predict.flag("--overwrite", wanted.overwrite, "replace the tasks' own mem and time");
  declare_risk(predict, options);
  predict.size("--headroom", wanted.headroom, Bare::refused, "add to memory (default: 200M in flags, else 0)");
  predict.size("--default-mem", wanted.default_mem, Bare::refused, "where there is too little history");
  predict.duration("--default-time", wanted.default_time, Bare::refused, "likewise");
  declare_filters(predict, options.selection, false);
}

void check_prediction(const Selection& history, PredictOptions& wanted) {
  const bool filters = wanted.task.kind.empty() && !wanted.slots;
  if (history.files.empty()) throw usage_error("predict needs --history LOG");
  if (!wanted.task.kind.empty() && wanted.slots) throw usage_error("--kind does not go with --slots");
  if (!filters && !wanted.task_files.empty()) throw usage_error("with --kind or --slots, no tasks are read");
  if (wanted.default_mem == 0 || wanted.default_time == Micros(0))
    throw usage_error("a default of 0 would ask Slurm for everything");
  if (filters && wanted.task_files.empty()) wanted.task_files = {"-"};
  if (std::ranges::count(history.files, "-") > 0 && std::ranges::count(wanted.task_files, "-") > 0) {
    throw usage_error("the history and the tasks cannot both come on stdin");
  }
}

void declare_views(cli::Command& profile, Options& options) {
  reads_records(
      profile.subcommand("trace", "Write a Chrome trace, for Perfetto.", "profile trace run.jsonl >trace.json"),
      options);
  cli::Command& summary =
      profile.subcommand("summary", "Say why a run was slow, and what it needed.", "profile summary run.jsonl");
  summary.text("--by", "KEY", options.group_by, "group by kind (default), name, host, status or a category");
  summary.flag("--json", options.json, "for scripts");
  reads_records(summary, options);
  reads_records(profile.subcommand("errors", "Show what failed, and why.", "profile errors run.jsonl"), options);
  cli::Command& gantt = profile.subcommand("gantt", "Draw a timeline in the terminal.", "profile gantt run.jsonl");
  gantt.integer("--width", options.width, 40, 1000, "default: the terminal's, or 80");
  reads_records(gantt, options);
  cli::Command& report = profile.subcommand("report", "Write one HTML page that needs no network.",
                                            "profile report run.jsonl >report.html");
  declare_risk(report, options);
  reads_records(report, options);
  cli::Command& wait = profile.subcommand("wait", "Wait until tasks have ended; succeed if all did.",
                                          "profile wait run.jsonl align-1 align-2");
  wait.operands("LOG NAME...", options.awaited);
  wait.duration("--timeout", options.timeout, Bare::allowed, "give up after TIME, with status 124");
  declare_filters(wait, options.selection);
}

void declare_runtime_unit(cli::Command& command, FormatOptions& format) {
  command.option("--runtime-unit", "ms|s|min|h", "of a runtime that has none", [&format](const std::string& unit) {
    if (!is_one_of(unit, {"ms", "s", "min", "h"})) throw usage_error(quote(unit) + " is not one of ms, s, min, h");
    format.runtime_unit = seconds(parse_duration("1" + unit, Bare::refused));
  });
}

void declare_formats(cli::Command& profile, Options& options) {
  FormatOptions& format = options.format;
  cli::Command& from = profile.subcommand("import", "Make records of another system's data.",
                                          "profile import --from ninja .ninja_log | profile gantt");
  from.operands("[FILE...]", options.selection.files);
  from.choice("--from", import_formats(), format.format, "the format (required)");
  from.text("--kind", "KIND", format.kind, "for jobs that have none");
  declare_runtime_unit(from, format);
  from.section("CSV");
  from.option("--memory-unit", "B|K|M|G", "of a memory that has none", [&format](const std::string& unit) {
    format.memory_unit = static_cast<double>(parse_size("1" + unit, Bare::refused));
  });
  from.option("--decimal", "point|comma", "the decimal mark, where the file does not show it",
              [&format](const std::string& mark) {
                if (!is_one_of(mark, {"point", "comma"}))
                  throw usage_error(quote(mark) + " is not one of point, comma");
                format.decimal_mark = mark == "point" ? '.' : ',';
              });
  from.texts("--ignore", "COLUMN", format.ignored_columns, "leave a column out");

  cli::Command& to = profile.subcommand("export", "Write records in another system's format.",
                                        "profile export --to csv run.jsonl >run.csv");
  to.choice("--to", export_formats(), format.format, "the format (required)");
  declare_runtime_unit(to, format);
  reads_records(to, options);
}

}  // namespace

std::optional<Options> parse_options(int argc, char** argv) {
  Options options;
  cli::Command profile("profile",
                       "Example: profile summary run.jsonl\n\n"
                       "Show where a run's time and memory went, and size the next run.");
  declare_views(profile, options);
  declare_formats(profile, options);
  declare_sizing(profile, options);
  if (!profile.parse(argc, argv)) return std::nullopt;

  const std::string& subcommand = options.subcommand = profile.chosen_subcommand();
  if (is_one_of(subcommand, {"import", "export"}) && options.format.format.empty()) {
    throw usage_error(subcommand == "import" ? "import needs --from " + join(import_formats(), "|")
                                             : "export needs --to " + join(export_formats(), "|"));
  }
  if (subcommand == "predict") check_prediction(options.selection, options.predict);
  if (subcommand == "wait") {
    if (options.awaited.size() < 2) throw usage_error("wait needs a log and the name of a task");
    options.selection.files = {options.awaited.front()};
    options.awaited.erase(options.awaited.begin());
  }
  if (options.selection.files.empty()) options.selection.files = {"-"};
  return options;
}

}  // namespace tu::profile
