// Reads logs: files, directories of files, or stdin. Lines that are not records are counted and skipped.
#pragma once

#include "record/log_files.h"
#include "record/record.h"
#include "task/task_reader.h"

namespace tu {

// How the error for a record of a later release begins.
constexpr std::string_view kNewerVersion = "record version";

// Throws a data error for anything but a record that this release can read.
Record parse_record(const Json& object);
void parse_record(const Json& object, Record& record);
void read_json(const Json& word, Status& status);
void read_json(const Json& array, Sample& sample);
void read_json(const Json& object, Event& event);
inline void read_json(const Json& value, Finding& finding) { finding.json = value.minified(); }
// A result as people would write it: a string without its quotes.
inline std::string text_of(const Finding& finding) {
  return finding.json.starts_with('"') ? JsonParser().parse(finding.json).scalar_text() : finding.json;
}

class RecordReader {
 public:
  using Visit = std::function<void(Record&)>;
  using Preview = std::function<void(const Record&)>;

  // `strict` makes an error of each line that would be skipped.
  explicit RecordReader(bool strict = false) : strict_(strict) {}

  // Most records are shown to `preview` a little before their visit, so that it can fetch what the visit will look up.
  void preview_with(Preview preview) { preview_ = std::move(preview); }
  // For a caller that has other work going on.
  void leave_a_cpu_free() { free_cpus_ = 1; }

  // Throws a data error if the log has lines, yet no record among them.
  void read(const std::string& path, const Visit& visit);
  void read(TextInput& input, const Visit& visit);
  void read_line(std::string_view line, const Location& where, const Visit& visit);

  // One message about all the lines skipped so far; empty if there were none.
  std::string warning() const;

 private:
  bool strict_;
  size_t free_cpus_ = 0;
  Preview preview_;
  JsonParser parser_;
  size_t records_ = 0;
  size_t skipped_ = 0;
  std::string first_skipped_;
  std::string first_newer_;
};

}  // namespace tu
