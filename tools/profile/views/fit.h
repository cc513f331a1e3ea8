// The model of each kind, and how it does on runs that it has not seen.
#pragma once

#include "io/output.h"
#include "json/json_writer.h"
#include "sizing/model.h"

namespace tu::profile {

void write_fit(const Experience& experience, double risk, bool as_json, Output& out);

// For the report: an array of plots of use against the main numeric, each with its bound.
void write_fit_plots(const Experience& experience, double risk, JsonWriter& json);

}  // namespace tu::profile
