#include <hdf5.h>

#include <map>

#include "formats/formats.h"
#include "fuzzer.h"
#include "hdf5/database.h"
#include "record/record_reader.h"
#include "text/text.h"
#include "text/timestamps.h"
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

// A sound HDF5 file, so that what is fuzzed is our reading of it and not the library's. Each line is a group's path, or
// a dataset's path and its values, with spaces between.
std::string database_of(std::string_view lines) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  const hid_t with_parents = H5Pcreate(H5P_LINK_CREATE);
  H5Pset_fapl_core(access, kMiB, false);
  H5Pset_create_intermediate_group(with_parents, 1);
  const hid_t file = H5Fcreate("fuzzed", H5F_ACC_TRUNC, H5P_DEFAULT, access);
  for (const std::string_view line : split(lines, '\n')) {
    const auto words = split(line, ' ');
    const std::string path(line.substr(0, line.find(' ')));
    std::vector<double> values;
    for (size_t i = 1; i < words.size(); ++i) values.push_back(strtod(std::string(words[i]).c_str(), nullptr));
    const hsize_t count = values.size();
    const hid_t space = count > 1 ? H5Screate_simple(1, &count, nullptr) : H5Screate(H5S_SCALAR);
    const hid_t object =
        count == 0 ? H5Gcreate2(file, path.c_str(), with_parents, H5P_DEFAULT, H5P_DEFAULT)
                   : H5Dcreate2(file, path.c_str(), H5T_IEEE_F64LE, space, with_parents, H5P_DEFAULT, H5P_DEFAULT);
    if (count > 0) H5Dwrite(object, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data());
    for (const hid_t id : {object, space}) H5Idec_ref(id);
  }
  H5Fflush(file, H5F_SCOPE_GLOBAL);
  std::string image(static_cast<size_t>(H5Fget_file_image(file, nullptr, 0)), '\0');
  require(H5Fget_file_image(file, image.data(), image.size()) > 0);
  for (const hid_t id : {file, with_parents, access}) H5Idec_ref(id);
  return image;
}

}  // namespace
}  // namespace tu::profile

// Whatever is read must also be drawn.
void tu::fuzz(const std::string& target, const std::string& bytes) {
  using namespace profile;
  if (target == "values") return fuzz_values(bytes);
  static const std::map<std::string, void (*)(TextInput&, const FormatOptions&, const Emit&)> importers{
      {"sacct", import_sacct},       {"ray", import_ray},
      {"ninja", import_ninja},       {"nextflow", import_nextflow},
      {"parallel", import_parallel}, {"snakemake", import_snakemake},
      {"time", import_time},         {"csv", import_csv}};
  History history;
  const Emit add = [&history](Record& record) { history.add(record); };
  if (target == "scaler") {
    import_scaler(bytes, "in", {}, add);
  } else if (target == "slurmise") {
    for (Record& record : read_database(database_of(bytes), "in", 1)) add(record);
  } else if (TextInput input = input_of(bytes); target == "records") {
    RecordReader().read(input, add);
  } else {
    recognise_format(head_of(input));
    importers.at(target)(input, {.runtime_unit = 1, .memory_unit = 1}, add);
  }
  history.finish();
  static const Fd null = open_file("/dev/null", O_WRONLY);
  Output out(null.get());
  write_trace(history, out);
  write_summary(history, compute_figures(history, find_runs(history, link_items(history))), "kind", out);
  write_gantt(history, 80, out);
}
