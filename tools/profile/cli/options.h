#pragma once

#include "cli/command.h"
#include "formats/formats.h"
#include "history/selection.h"
#include "sizing/predict.h"
#include "views/table.h"

namespace tu::profile {

struct Options {
  std::string subcommand;
  Selection selection;  // for import, the files to import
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

// Nothing when the help or the version was asked for.
std::optional<Options> parse_options(int argc, char** argv);

// The subcommands of import and export, and those of sizing, are declared in files of their own.
void declare_formats(cli::Command& profile, Options& options);
void declare_sizing(cli::Command& profile, Options& options);
void check_prediction(const Selection& history, PredictOptions& wanted);
// For predict, --kind is what is asked about, and no filter.
void declare_filters(cli::Command& command, Selection& selection, bool by_kind = true);
void reads_records(cli::Command& command, Options& options);
void declare_risk(cli::Command& command, Options& options);

}  // namespace tu::profile
