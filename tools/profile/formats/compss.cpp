// Exports the replies of a PyCOMPSs worker: a line for each attempt, with the task's name as the job's.
#include "formats/formats.h"
#include "text/text.h"

namespace tu::profile {

void export_compss(std::span<const Record> records, const FormatOptions& /*options*/, Output& out) {
  const auto word = [](std::string_view text) { return replace_all(printable(text), " ", "_"); };
  for (const Record& record : records) {
    // COMPSs cancels a group of tasks by an exception.
    if (record.status == Status::cancelled || record.status == Status::skipped) {
      const std::string_view reason = split(record.error.message, '\n').front();
      out << sformat("COMPSS_EXCEPTION {} {}\n", word(record.name),
                     word(reason.empty() ? status_name(record.status) : reason));
    } else {
      out << sformat("END_TASK {} {}\n", word(record.name),
                     record.status == Status::timeout ? "3"
                     : is_failure(record.status)      ? "1"
                                                      : "0 0");
    }
  }
}

}  // namespace tu::profile
