// Writes the report, one HTML page that needs no network, by putting the run's data into the page from page/.
#pragma once

#include "history/history.h"
#include "io/output.h"

namespace tu::profile {

void write_report(const Selection& selection, double risk, Output& out);

}  // namespace tu::profile
