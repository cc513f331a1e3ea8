# The libraries, all from the system. scripts/setup installs them.
find_package(Threads REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)

# For libraries whose CMake packages differ between distributions, or do not exist.
function(find_plain_library target header)
  find_path(${target}_INCLUDE_DIR ${header} PATH_SUFFIXES suitesparse REQUIRED)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${${target}_INCLUDE_DIR})
  if(ARGN)
    find_library(${target}_LIBRARY NAMES ${ARGN} NAMES_PER_DIR REQUIRED)
    target_link_libraries(${target} INTERFACE ${${target}_LIBRARY})
  endif()
endfunction()

find_plain_library(GraphBLAS GraphBLAS.h graphblas)
find_plain_library(Hwloc hwloc.h hwloc)
find_plain_library(Zstd zstd.h zstd)
find_plain_library(Zlib zlib.h z)
find_plain_library(XxHash xxhash.h)
find_plain_library(Utf8proc utf8proc.h utf8proc)
# The archives come first, so that run-task and its observer need not load a library. conda-forge has none.
find_plain_library(Pcre2 pcre2.h libpcre2-8.a pcre2-8)
find_plain_library(Seccomp seccomp.h libseccomp.a seccomp)

# What we use of Boost is all in headers.
find_plain_library(Boost boost/locale/utf.hpp)
target_compile_definitions(Boost INTERFACE BOOST_PROCESS_USE_STD_FS)

# iconv is in the C library, but where GNU's separate one is installed, as with conda-forge, its header comes first.
find_library(Iconv_LIBRARY iconv)
add_library(Iconv INTERFACE IMPORTED)
if(Iconv_LIBRARY)
  target_link_libraries(Iconv INTERFACE ${Iconv_LIBRARY})
endif()
