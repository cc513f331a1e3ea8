// Parses profile's command line into one structure.
#pragma once

#include "cli/command.h"
#include "formats/formats.h"
#include "history/selection.h"
#include "sizing/predict.h"
#include "views/table.h"

namespace tu::profile {

struct Options {
  std::string subcommand;
  Selection selection;  // For import, its files are the ones to import.
  bool json = false;
  std::string group_by = "kind";
  std::optional<int> width;
  Strings awaited;
  std::string traced_file;
  std::optional<Micros> timeout;
  TableOptions table;
  std::optional<double> fail_above;
  FormatOptions format;
  PredictOptions predict;
};

// Returns nothing if the help or the version was asked for.
std::optional<Options> parse_options(int argc, char** argv);

// The functions below are shared by the files that declare the subcommands.
void declare_formats(cli::Command& profile, Options& options);
void declare_sizing(cli::Command& profile, Options& options);
void check_prediction(const Selection& history, PredictOptions& wanted);
// predict passes false for `by_kind`, because its --kind names the task to size.
void declare_filters(cli::Command& command, Selection& selection, bool by_kind = true);
void declare_log_input(cli::Command& command, Options& options);
void declare_risk(cli::Command& command, Options& options);

}  // namespace tu::profile
