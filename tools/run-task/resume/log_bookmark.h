// How far a log has been read, so that a later process can read only what has been appended since.
#pragma once

#include "record/record_reader.h"

namespace tu::run {

struct LogBookmark {
  struct Part {
    std::string file;
    std::string stamp;  // empty if a later write might not have changed it
    int64_t bytes = 0;
    std::string digest;             // of those bytes
    bool can_be_continued = false;  // they are plain text, and end with a whole line
    bool operator==(const Part&) const = default;
  };
  std::vector<Part> parts;

  // Visits the records that follow the bookmark, and moves it to the log's end. It returns false, perhaps after some
  // visits, if what lies before the bookmark is no longer what was read.
  bool read_on(const std::string& log_path, RecordReader& reader, const RecordReader::Visit& visit);
};

}  // namespace tu::run
