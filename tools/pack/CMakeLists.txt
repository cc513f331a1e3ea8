add_tool_library(pack-logic
  block_cutter.cpp
  cache_actions.cpp
  held_bytes.cpp
  numbered_files.cpp
  options.cpp
  packer.cpp
  page_gift.cpp
  short_lines.cpp
  stream_writer.cpp
  unpacker.cpp
)
add_program(pack bin pack-logic pack_main.cpp)
add_program(unpack bin pack-logic unpack_main.cpp)
add_program(pack-cache bin pack-logic cache_main.cpp)
