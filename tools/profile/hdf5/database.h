// Reads and writes slurmise's HDF5 database. A job is the group /<job name>/<key>=<value>/.../<id>/, which holds its
// memory in MB, its runtime and its numerics. Only profile-hdf5 has this code, because loading the HDF5 library takes
// several times as long as the rest of profile's start.
#pragma once

#include <span>

#include "record/record.h"

namespace tu::profile {

// `unit` is the runtimes' unit in seconds. `name` is the file's name, for messages.
std::vector<Record> read_database(std::string_view bytes, const std::string& name, double unit);
// Returns the file's bytes.
std::string write_database(std::span<const Record> records, double unit);

}  // namespace tu::profile
