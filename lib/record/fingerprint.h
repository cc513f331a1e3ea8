// What a record keeps of a file, so that a later run can tell whether the file has changed.
#pragma once

#include "json/json_writer.h"

namespace tu {

// A file, or a directory with all that is under it, as it was at some moment.
struct Fingerprint {
  std::string path;
  std::optional<int64_t> bytes;  // absent if the file was
  std::optional<Micros> mtime;
  std::string listing;           // of a directory: a hash of its files' names, sizes and times
  std::optional<int64_t> stamp;  // a hash of its inode and change time, which no write leaves as it is
  std::string hash;              // of the content
  std::string sample;            // a hash of some blocks, where the whole is too large to read
  std::string link;              // the text of an output that is a symbolic link; for a program on PATH, its place
  std::optional<bool> changed;   // an input was changed while the task ran
  std::optional<bool> written;   // a named file was changed or made while the task ran
  std::optional<bool> found;     // an output may hold what the task did not write

  std::optional<bool> prepared;  // an output is the user's directory or link, of which the task made only the content

  bool is_found() const { return found.has_value(); }

  static void each_field(auto& self, auto&& field) {
    field("path", self.path, Always{});
    field("bytes", self.bytes);
    field("mtime_us", self.mtime);
    field("listing", self.listing);
    field("stamp", self.stamp);
    field("hash", self.hash);
    field("sample", self.sample);
    field("link", self.link);
    field("changed", self.changed);
    field("written", self.written);
    field("found", self.found);
    field("prepared", self.prepared);
  }
};
using Fingerprints = std::vector<Fingerprint>;

}  // namespace tu
