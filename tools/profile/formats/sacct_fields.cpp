// Reads the values of one row of sacct's output: sizes, times, counts and lists of TRES.
#include <algorithm>

#include "formats/formats.h"
#include "formats/node_list.h"
#include "formats/sacct_table.h"
#include "text/timestamps.h"

namespace tu::profile {

std::string_view SacctFields::text(std::string_view heading) const {
  const auto place = row_.headings->places.find(heading);
  if (place == row_.headings->places.end()) return "";
  if (heading == "jobname" || heading == "comment") return cells_[place->second];
  const std::string_view value = trim(cells_[place->second]);
  return is_one_of(value, {"Unknown", "None", "None assigned", "UNLIMITED", "Partition_Limit", "INVALID"}) ? "" : value;
}

std::string_view SacctFields::id() const { return text("jobid").empty() ? text("jobidraw") : text("jobid"); }

std::pair<int, int> SacctFields::exit_and_signal() const {
  const auto codes = split(text("exitcode"), ':');
  return {static_cast<int>(to_integer(codes.front()).value_or(0) & 255),
          static_cast<int>(codes.size() > 1 ? to_integer(codes[1]).value_or(0) & 127 : 0)};
}

// Slurm writes 1024 as 1K, even in a count.
std::optional<int64_t> SacctFields::size(std::string_view heading) const {
  return get(heading, [](std::string_view value) { return parse_size(value, Bare::allowed); });
}

int SacctFields::count(std::string_view heading) const {
  return static_cast<int>(std::min<int64_t>(size(heading).value_or(0), kMostRanks));
}

int SacctFields::nodes() const {
  int64_t found = std::max(count("nnodes"), count("allocnodes"));
  if (found == 0) found = tres("alloctres", "node").value_or(0);
  if (found == 0) found = NodeList(text("nodelist")).size();
  return static_cast<int>(std::clamp<int64_t>(found, 1, kMostRanks));
}

std::optional<Micros> SacctFields::duration(std::string_view heading) const {
  return get(heading, [](std::string_view value) { return parse_duration(value, Bare::allowed); });
}

std::optional<Micros> SacctFields::moment(std::string_view heading) const {
  return get(heading, [](std::string_view value) {
    const auto time = to_integer(value) ? from_seconds(parse_number(value)) : to_timestamp(value);
    if (!time) throw data_error(quote(value) + " is not a time; run sacct with SLURM_TIME_FORMAT unset");
    return *time;
  });
}

std::optional<int64_t> SacctFields::tres(std::string_view heading, std::string_view key) const {
  const std::string_view list = text(heading);
  if (list.find(key) == std::string_view::npos) return std::nullopt;
  for (const std::string_view item : split(list, ',')) {
    if (item.starts_with(key) && item.substr(key.size()).starts_with('='))
      return problems_.value(row_.line, heading,
                             [&] { return parse_size(item.substr(key.size() + 1), Bare::allowed); });
  }
  return std::nullopt;
}

}  // namespace tu::profile
