#include <map>

#include "formats/formats.h"
#include "fuzzer.h"
#include "record/record_reader.h"
#include "timestamps.h"
#include "views/gantt.h"
#include "views/summary.h"
#include "views/trace.h"

namespace tu::profile {
namespace {

// What options and cells hold. The first byte chooses the parser.
void fuzz_values(std::string_view bytes) {
  const std::string_view text = bytes.substr(bytes.empty() ? 0 : 1);
  if (bytes.starts_with('s')) human_size(parse_size(text, Bare::allowed));
  if (bytes.starts_with('d')) human_duration(parse_duration(text, Bare::allowed));
  if (bytes.starts_with('m')) format_timestamp(parse_moment(text).count());
  if (bytes.starts_with('r')) {
    for (const Range& range : parse_ranges(text, 99))
      require(0 <= range.first && range.first <= range.last && range.last <= 99);
  }
}

}  // namespace
}  // namespace tu::profile

// Whatever is read must also be drawn.
void tu::fuzz(const std::string& target, const std::string& bytes) {
  using namespace profile;
  if (target == "values") return fuzz_values(bytes);
  static const std::map<std::string, void (*)(TextInput&, const FormatOptions&, const Emit&)> importers{
      {"sacct", import_sacct},
      {"ray", import_ray},
      {"ninja", import_ninja},
      {"nextflow", import_nextflow},
      {"csv", import_csv}};
  History history;
  const Emit add = [&history](Record& record) { history.add(record); };
  if (target == "scaler") {
    import_scaler(bytes, "in", {}, add);
  } else if (target == "slurmise") {
    import_slurmise(bytes, "in", {.runtime_unit = 1}, add);
  } else if (TextInput input = input_of(bytes); target == "records") {
    RecordReader().read(input, add);
  } else {
    importers.at(target)(input, {.runtime_unit = 1, .memory_unit = 1}, add);
  }
  history.finish();
  static const Fd null = open_file("/dev/null", O_WRONLY);
  Output out(null.get());
  write_trace(history, out);
  write_summary(history, compute_figures(history, link_items(history)), "kind", out);
  write_gantt(history, 80, out);
}
