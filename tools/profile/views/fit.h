// Shows the model of each kind, and how it does on runs that it has not seen, for profile fit.
#pragma once

#include "io/output.h"
#include "json/json_writer.h"
#include "sizing/model.h"

namespace tu::profile {

void write_fit(const UsageHistory& usage, double risk, bool as_json, Output& out);

// Writes the report's array of plots of use against the main numeric, each with its bound.
void write_fit_plots(const UsageHistory& usage, double risk, JsonWriter& json);

}  // namespace tu::profile
