#include "hdf5/database.h"

#include <hdf5.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "formats/formats.h"
#include "formats/import_problems.h"
#include "sys/ids.h"
#include "text/text.h"

namespace tu::profile {
namespace {

constexpr hssize_t kLongestArray = 10'000;

class Handle {
 public:
  Handle(hid_t id, std::string_view what) : id_(id) {
    if (id < 0) throw data_error(std::string(what));
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { H5Idec_ref(id_); }
  hid_t operator*() const { return id_; }

 private:
  hid_t id_;
};

// Files are made and read in memory, so that they can come from a pipe and go to one.
hid_t in_memory() {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_fapl_core(access, kMiB, false);
  return access;
}

struct Dataset {
  std::vector<double> values;
  bool is_array;
};

Dataset read_dataset(hid_t dataset) {
  const Handle space(H5Dget_space(dataset), "its shape cannot be read");
  const hssize_t count = H5Sget_simple_extent_npoints(*space);
  if (count < 0 || count > kLongestArray) throw data_error("it has more values than the limit of 10000");
  // The library allocates and clears whatever width a damaged file claims.
  const Handle type(H5Dget_type(dataset), "its type cannot be read");
  if (const size_t width = H5Tget_size(*type); width > sizeof(long double))
    throw data_error(sformat("it does not hold numbers: a value has {} bytes", width));
  Dataset read{std::vector<double>(static_cast<size_t>(count)), H5Sget_simple_extent_ndims(*space) > 0};
  if (count > 0 && H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, read.values.data()) < 0)
    throw data_error("it does not hold numbers");
  return read;
}

void store(std::string_view name, const Dataset& dataset, double unit, Record& record, ImportProblems& problems) {
  for (size_t i = 0; i < dataset.values.size(); ++i) {
    const double value = dataset.values[i];
    if (!std::isfinite(value)) continue;
    if (name != "memory" && name != "runtime") {
      entry(record.numerics, dataset.is_array ? sformat("{}_{}", name, i) : std::string(name)) = value;
    } else if (!to_amount(value * (name == "memory" ? kMiB : unit * 1e6))) {
      problems.leave_out_value(0, name, sformat("{} of the job {} is out of range", value, quote(record.name)));
    } else if (value > 0 && name == "memory") {  // In real databases, 0 means unknown.
      record.mem_bytes = std::max(record.mem_bytes.value_or(0), whole_amount(value * kMiB));
      record.mem_method = "slurmise";
    } else if (value > 0) {
      record.wall = std::max(record.wall.value_or(Micros(0)), from_seconds(value * unit));
    }
  }
}

Record job_at(const std::string& path) {
  const auto levels = split(path, '/');
  Record record{.id = stable_id({"slurmise", path}),
                .name = sformat("{}-{}", levels.front(), levels.back()),
                .kind = std::string(levels.front())};
  record.slurm_id = levels.back();
  for (size_t i = 1; i + 1 < levels.size(); ++i) {
    const size_t equals = levels[i].find('=');
    if (equals == std::string_view::npos) throw data_error(quote(levels[i]) + " is not of the form KEY=VALUE");
    entry(record.categories, levels[i].substr(0, equals)) = levels[i].substr(equals + 1);
  }
  return record;
}

Strings link_paths(hid_t file) {
  Strings paths;
  const auto note = [](hid_t /*group*/, const char* path, const H5L_info_t* link, void* list) -> herr_t {
    // Soft and external links could lead into other files.
    if (link->type == H5L_TYPE_HARD) static_cast<Strings*>(list)->emplace_back(path);
    return 0;
  };
  if (H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, note, &paths) < 0) throw data_error("the HDF5 file is damaged");
  return paths;
}

void write_number(hid_t group, const std::string& name, double value) {
  const bool whole = value == std::floor(value) && std::abs(value) < 9e15;
  const Handle space(H5Screate(H5S_SCALAR), "HDF5 failed");
  const Handle dataset(H5Dcreate2(group, name.c_str(), whole ? H5T_STD_I64LE : H5T_IEEE_F64LE, *space, H5P_DEFAULT,
                                  H5P_DEFAULT, H5P_DEFAULT),
                       "slurmise cannot hold a numeric called " + quote(name));
  if (H5Dwrite(*dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, &value) < 0) throw data_error("HDF5 failed");
}

const std::string& level_name(const std::string& text, bool in_category = false) {
  if (text.find_first_of(std::string_view("/\0=", in_category ? 3 : 2)) != std::string::npos ||
      (!in_category && (text.empty() || text == "."))) {
    throw data_error(quote(text) +
                     " would break slurmise's reader, which gives / and = a meaning; rename it, or export to csv");
  }
  return text;
}

}  // namespace

std::vector<Record> read_database(std::string_view bytes, const std::string& name, double unit) {
  std::map<std::string, Record> jobs;
  std::string place = name;
  ImportProblems problems(name);
  try {
    const Handle access(in_memory(), "HDF5 failed");
    H5Pset_file_image(*access, const_cast<char*>(bytes.data()), bytes.size());  // The library makes a copy.
    const Handle file(H5Fopen(random_id().c_str(), H5F_ACC_RDONLY, *access), "this is not an HDF5 file, or is damaged");
    for (const std::string& path : link_paths(*file)) {
      place = sformat("{}: /{}", name, printable(path));
      const Handle object(H5Oopen(*file, path.c_str(), H5P_DEFAULT), "it cannot be opened");
      const size_t slash = path.rfind('/');
      H5G_info_t group{};
      if (H5Iget_type(*object) == H5I_GROUP) {
        if (slash != std::string::npos && H5Gget_info(*object, &group) >= 0 && group.nlinks == 0)
          jobs.emplace(path, job_at(path));
      } else if (H5Iget_type(*object) == H5I_DATASET) {
        if (slash == path.find('/')) throw data_error("a dataset stands outside any job; is this a slurmise database?");
        const std::string job = path.substr(0, slash);
        store(path.substr(slash + 1), read_dataset(*object), unit,
              jobs.contains(job) ? jobs[job] : jobs[job] = job_at(job), problems);
      }
    }
  } catch (const Error& error) {
    throw error.at(place);
  }
  problems.report();
  std::vector<Record> records;
  records.reserve(jobs.size());
  for (auto& [path, record] : jobs) records.push_back(std::move(record));
  return records;
}

std::string write_database(std::span<const Record> records, double unit) {
  const Handle access(in_memory(), "HDF5 failed");
  const Handle file(H5Fcreate(random_id().c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, *access), "HDF5 failed");
  const Handle with_parents(H5Pcreate(H5P_LINK_CREATE), "HDF5 failed");
  H5Pset_create_intermediate_group(*with_parents, 1);
  std::map<std::string, int> uses;
  for (const Record& record : records) {
    std::string path = "/" + level_name(record.kind_or_name());
    for (const auto& [key, value] : std::map(record.categories.begin(), record.categories.end()))
      path += sformat("/{}={}", level_name(key, true), level_name(value, true));
    path += "/" + level_name(!record.slurm_id.empty() ? record.slurm_id
                             : !record.id.empty()     ? record.id
                                                      : stable_id({record.name}));
    if (const int earlier = uses[path]++) path += sformat("-{}", earlier + 1);
    const Handle job(H5Gcreate2(*file, path.c_str(), *with_parents, H5P_DEFAULT, H5P_DEFAULT),
                     "cannot make the group " + quote(path));
    if (record.mem_bytes) write_number(*job, "memory", static_cast<double>(divide_up(*record.mem_bytes, kMiB)));
    if (record.wall) write_number(*job, "runtime", std::ceil(seconds(*record.wall) / unit));
    for (const auto& [key, value] : record.numerics) {
      if (key == "memory" || key == "runtime") throw data_error("slurmise cannot hold a numeric called " + quote(key));
      write_number(*job, level_name(key), value);
    }
  }
  H5Fflush(*file, H5F_SCOPE_GLOBAL);
  std::string image(static_cast<size_t>(std::max<ssize_t>(H5Fget_file_image(*file, nullptr, 0), 0)), '\0');
  if (H5Fget_file_image(*file, image.data(), image.size()) <= 0)
    throw Error(ErrorKind::system, "HDF5 failed to make the file");
  return image;
}

}  // namespace tu::profile
