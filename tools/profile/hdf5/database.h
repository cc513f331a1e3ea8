// slurmise's HDF5 database: /<job name>/<key>=<value>/.../<id>/, holding memory in MB, runtime, and the numerics.
// Only profile-hdf5 has this code, because loading the library takes several times as long as the rest of a start.
#pragma once

#include <span>

#include "record/record.h"

namespace tu::profile {

// `unit` is that of the runtimes, in seconds. Errors are placed in the file called `name`.
std::vector<Record> read_database(std::string_view bytes, const std::string& name, double unit);
// Returns the file's bytes.
std::string write_database(std::span<const Record> records, double unit);

}  // namespace tu::profile
