// Declares the subcommands import and export.
#include "cli/options.h"

namespace tu::profile {

static void declare_runtime_unit(cli::Command& command, FormatOptions& format) {
  command.option("--runtime-unit", "ms|s|min|h", "the unit of times that have none",
                 [&format](const std::string& unit) {
                   if (!is_one_of(unit, {"ms", "s", "min", "h"}))
                     throw usage_error(quote(unit) + " is not one of ms, s, min, h");
                   format.runtime_unit = seconds(parse_duration("1" + unit, Bare::refused));
                 });
}

void declare_formats(cli::Command& profile, Options& options) {
  FormatOptions& format = options.format;
  cli::Command& from = profile.subcommand("import", "Make records of another system's data.",
                                          "profile import --from ninja .ninja_log | profile gantt");
  from.operands("[FILE...]", options.selection.files);
  from.choice("--from", import_formats(), format.format, "the format to read (required)");
  from.text("--kind", "KIND", format.kind, "the kind of jobs whose data gives none");
  from.option("--kind-from", "REGEX", "take each kind from the part of the name that the first group matches",
              [&format](const std::string& pattern) { format.kind_from = compile_kind_pattern(pattern); });
  declare_runtime_unit(from, format);
  from.section("CSV");
  from.option("--memory-unit", "B|K|M|G", "the unit of memory figures that have none",
              [&format](const std::string& unit) {
                format.memory_unit = static_cast<double>(parse_size("1" + unit, Bare::refused));
              });
  from.option("--decimal", "point|comma", "the decimal mark, where the file does not show it",
              [&format](const std::string& mark) {
                if (!is_one_of(mark, {"point", "comma"}))
                  throw usage_error(quote(mark) + " is not one of point, comma");
                format.decimal_mark = mark == "point" ? '.' : ',';
              });
  from.texts("--ignore", "COLUMN", format.ignored_columns, "leave this column out");

  cli::Command& to = profile.subcommand("export", "Write records in another system's format.",
                                        "profile export --to csv run.jsonl >run.csv");
  to.choice("--to", export_formats(), format.format, "the format to write (required)");
  declare_runtime_unit(to, format);
  declare_log_input(to, options);
}

}  // namespace tu::profile
