// Converts between slurmise's database and records, from stdin to stdout, on behalf of profile. `profile-hdf5 read UNIT
// NAME` reads a database, and `profile-hdf5 write UNIT` writes one.
#include "cli/program.h"
#include "hdf5/database.h"
#include "io/output.h"
#include "record/record_reader.h"
#include "sys/fd.h"

namespace tu::profile {
namespace {

int run(const Strings& words) {
  Output out;
  if (words.size() == 3 && words[0] == "read") {
    for (const Record& record : read_database(read_rest(STDIN_FILENO, "stdin"), words[2], parse_number(words[1])))
      append_record(out.spill().buffer(), record);
  } else if (words.size() == 2 && words[0] == "write") {
    std::vector<Record> records;
    RecordReader(true).read("-", [&records](Record& record) { records.push_back(std::move(record)); });
    out << write_database(records, parse_number(words[1]));
  } else {
    throw usage_error("this is a part of profile; use profile import --from slurmise, or profile export");
  }
  out.flush();
  return 0;
}

}  // namespace
}  // namespace tu::profile

int main(int argc, char** argv) {
  return tu::cli::run_program("profile-hdf5", [&] { return tu::profile::run({argv + 1, argv + argc}); });
}
