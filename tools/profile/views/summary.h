// Shows where a run's time and memory went, for profile summary and the report.
#pragma once

#include "analysis/figures.h"
#include "io/output.h"
#include "json/json_writer.h"

namespace tu::profile {

void write_summary(const History& history, const Figures& figures, std::string_view grouped_by, Output& out);
// Adds the summary's members to an object that the caller has begun.
void write_summary_members(const History& history, const Figures& figures, std::string_view grouped_by,
                           JsonWriter& json);

// Returns the lines of a summary of one run, each with its label.
StringMap describe_run(const History& history, const RunFigures& figures);
std::string run_title(const History& history, const RunFigures& figures);

}  // namespace tu::profile
