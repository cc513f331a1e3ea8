// One HTML page that needs no network. The page is in page/, and this gives it its data.
#pragma once

#include "history/history.h"
#include "io/output.h"

namespace tu::profile {

void write_report(const Selection& selection, double risk, Output& out);

}  // namespace tu::profile
