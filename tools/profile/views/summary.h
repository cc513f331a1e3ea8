// Why a run was slow, and what it needed.
#pragma once

#include "analysis/figures.h"
#include "io/output.h"
#include "json/json_writer.h"

namespace tu::profile {

void write_summary(const History& history, const Figures& figures, std::string_view grouped_by, Output& out);
// The members of an object that the caller has begun.
void write_summary_members(const History& history, const Figures& figures, std::string_view grouped_by,
                           JsonWriter& json);

// What a summary says of one run, as labelled sentences.
StringMap describe_run(const History& history, const RunFigures& figures);
std::string run_title(const History& history, const RunFigures& figures);

}  // namespace tu::profile
