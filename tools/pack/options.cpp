#include "options.h"

#include "cli/command.h"
#include "sys/environment.h"
#include "tags.h"
#include "text/text.h"

namespace tu::pack {
namespace {

void allow_one_of(const cli::Command& command, std::initializer_list<const char*> names) {
  Strings given;
  for (const char* name : names) {
    if (command.given(name)) given.emplace_back(name);
  }
  if (given.size() > 1) throw usage_error(sformat("{} does not go with {}", given[0], given[1]));
}

// `block` is the size that --block gave. --chunk with --record-lines cuts in the same way.
void choose_blocks(const cli::Command& command, std::optional<int64_t> block, BlockRules rules, PackOptions& options) {
  allow_one_of(command, {"--record-lines", "--record-start"});
  for (const char* name : {"--header", "--record-start"}) {
    if (command.given(name) && !block) throw usage_error(sformat("{} goes with --block", name));
  }
  if (command.given("--record-start") && (rules.record_start.empty() || mentions(rules.record_start, {"\n"}))) {
    throw usage_error("--record-start: give the text that a record's first line starts with, without a newline");
  }
  if (block == 0) throw usage_error("--block: a block needs at least one byte");
  if (command.given("--record-lines") && !block) {
    if (!options.chunk) throw usage_error("--record-lines goes with --block or --chunk");
    block = std::exchange(options.chunk, std::nullopt);
  }
  if (!block) return;
  rules.size = static_cast<uint64_t>(*block);
  options.blocks = std::move(rules);
}

}  // namespace

std::optional<PackOptions> parse_pack_options(int argc, char** argv) {
  PackOptions options;
  bool lines = false;
  bool nul = false;
  bool compress = false;
  std::optional<int64_t> block;
  BlockRules rules;
  Compression compression{.threads = std::min(static_cast<int>(allowed_cpus().size()), 8)};
  cli::Command command("pack",
                       "Example: pack *.png | run-task --map -- convert - jpg:- | unpack --into out\n\n"
                       "Make a stream of buffers, one of each file, for a pipe to carry.");
  command.operands("[FILE...]", options.files);
  command.section("Buffers");
  command.flag("--lines", lines, "one of each line");
  command.flag("-0,--null", nul, "one of each NUL-ended piece; with --files-from, its names end in NUL");
  command.size("--chunk", options.chunk, Bare::allowed, "one of each SIZE bytes");
  command.size("--block", block, Bare::allowed, "one of as many whole lines as fit in SIZE");
  command.text("--files-from", "FILE", options.files_from, "also pack the files that FILE names");
  command.option("--tag", "ID", "put ID and a newline before each payload", [&options](const std::string& tag) {
    if (!is_tag(tag)) throw usage_error("a tag is one line of 1 to 255 printable bytes");
    options.tag = tag + '\n';
  });
  command.size("--warn-size", options.warn_size, Bare::allowed, "warn of each larger buffer");
  command.section("Blocks");
  command.integer("--header", rules.header_lines, 0, 1'000'000'000, "repeat the first N lines in each block");
  command.text("--record-start", "TEXT", rules.record_start, "cut only before a line that starts with TEXT");
  command.integer("--record-lines", rules.record_lines, 1, 1'000'000, "cut only after a multiple of N lines");
  command.section("Compression");
  command.flag("-z,--zstd", compress, "compress the stream");
  command.integer("--level", compression.level, 1, 22, "implies -z (default: 3)");
  command.integer("--threads", compression.threads, 1, 256, "default: the allowed CPUs, up to 8");
  if (!command.parse(argc, argv)) return std::nullopt;

  options.list_is_null_ended = nul && !options.files_from.empty();
  allow_one_of(command, {"--lines", "--chunk", "--block"});
  if (!options.list_is_null_ended) allow_one_of(command, {"--lines", "--null", "--chunk", "--block"});
  if (options.chunk == 0) throw usage_error("--chunk: a chunk needs at least one byte");
  choose_blocks(command, block, rules, options);
  if (lines || (nul && !options.list_is_null_ended)) options.terminator = lines ? '\n' : '\0';
  if (compress || command.given("--level")) options.compression = compression;
  if (options.files.empty() && options.files_from.empty()) options.files = {"-"};
  return options;
}

std::optional<UnpackOptions> parse_unpack_options(int argc, char** argv) {
  UnpackOptions options;
  bool lines = false;
  bool nul = false;
  cli::Command command("unpack",
                       "Example: pack *.png | unpack --into out\n\n"
                       "Write the payloads of a stream of buffers, compressed or not.");
  command.operands("[FILE...]", options.files);
  command.section("Output");
  command.flag("--lines", lines, "end each payload with a newline");
  command.flag("-0,--null", nul, "end each with a NUL");
  command.text("--into", "DIR", options.into, "make a numbered file of each");
  command.text("--suffix", "TEXT", options.suffix, "end those files' names so");
  command.flag("--force", options.force, "replace those of an earlier run");
  command.flag("--list", options.list, "show each one's index, offset, size and tag");
  command.flag("--count", options.count, "show how many there are");
  command.section("Buffers");
  command.option("--select", "LIST", "only these, counting from 0: 0,2-5,9-", [&options](const std::string& text) {
    for (const Range& range : parse_ranges(text, kOpenEnd)) options.select.push_back(range);
  });
  command.option("--expect", "N", "fail unless there are N",
                 [&options](const std::string& text) { options.expect = parse_integer(text, 0, INT64_MAX); });
  command.size("--max-size", options.max_size, Bare::allowed, "refuse a larger one");
  command.flag("--untag", options.untag, "drop each payload's tag line");
  Strings decoding;
  command.texts("--decode", "TAG COMMAND", decoding, "filter the bodies that have TAG through a shell command");
  if (!command.parse(argc, argv)) return std::nullopt;

  for (size_t i = 0; i + 1 < decoding.size(); i += 2) entry(options.decoders, decoding[i]) = decoding[i + 1];
  allow_one_of(command, {"--lines", "--null", "--into", "--list", "--count"});
  if (options.into.empty() && (options.force || !options.suffix.empty()))
    throw usage_error("--force and --suffix go with --into");
  if (options.suffix.find('/') != std::string::npos) throw usage_error("--suffix cannot hold a slash");
  if (lines || nul) options.terminator = lines ? '\n' : '\0';
  if (options.files.empty()) options.files = {"-"};
  return options;
}

std::optional<CacheOptions> parse_cache_options(int argc, char** argv) {
  CacheOptions options;
  cli::Command command("pack-cache",
                       "Example: cat \"$(pack-cache path \"$(pack-cache put ref.fa)\")\"\n\n"
                       "Manage this user's cache of files in the node's shared memory.");
  const auto counted_as = [&options](cli::Command& subcommand, const char* usage) {
    subcommand.operands(usage, options.operands);
    subcommand.text("--kind", "KIND", options.kind, "who is asking, for stats");
  };
  counted_as(command.subcommand("put", "Cache files or directories, and print their ids.", "pack-cache put ref.fa"),
             "FILE...");
  counted_as(command.subcommand("path", "Print where objects can be read.", "pack-cache path ID"), "ID...");
  command.subcommand("list", "Show each object's id, bytes, hits, pin and name.", "pack-cache list");
  command.subcommand("remove", "Remove objects.", "pack-cache remove ID").operands("ID...", options.operands);
  command.subcommand("clear", "Remove every object that is not pinned.", "pack-cache clear");
  command.subcommand("stats", "Show the cache's use, and gets and puts by kind.", "pack-cache stats");
  if (!command.parse(argc, argv)) return std::nullopt;

  options.action = command.chosen_subcommand();
  if (options.operands.empty() && is_one_of(options.action, {"put", "path", "remove"})) {
    throw usage_error(sformat("{} needs {}", options.action, options.action == "put" ? "a file" : "an id"));
  }
  return options;
}

}  // namespace tu::pack
