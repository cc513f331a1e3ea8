// The options of pack, unpack and pack-cache. Each parser returns nothing when the help or the version was asked for.
#pragma once

#include "cache_actions.h"
#include "packer.h"
#include "unpacker.h"

namespace tu::pack {

std::optional<PackOptions> parse_pack_options(int argc, char** argv);
std::optional<UnpackOptions> parse_unpack_options(int argc, char** argv);
std::optional<CacheOptions> parse_cache_options(int argc, char** argv);

}  // namespace tu::pack
