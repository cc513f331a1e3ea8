// Dates and times as people and other systems write them, in the time zone that TZ names.
#pragma once

#include <optional>
#include <string>

#include "text/units.h"

namespace tu {

// "2026-12-25", then perhaps "T02:35" or " 02:35:09.5", then perhaps "Z" or "+01:00".
std::optional<Micros> to_timestamp(std::string_view text);
// For --since and --until: the same, or "@SECONDS" since the epoch, or a duration before now.
Micros parse_moment(std::string_view text);
// "2026-12-25 02:35:09".
std::string format_timestamp(int64_t epoch_us);

}  // namespace tu
