cmake_minimum_required(VERSION 3.22)
project(taskutils VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Run dependent tasks, measure them, and size the next run")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(BUILD_TESTING "Build the tests and the benchmark's input makers" ON)
option(TASKUTILS_WERROR "Treat compiler warnings as errors" ON)
option(TASKUTILS_BUNDLE "Install copies of the libraries that are not the system's" OFF)
set(TASKUTILS_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# -O3 compiles a third slower and measures no faster; the one loop that needs vector code gets it here.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -ftree-vectorize -DNDEBUG")

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
if(TASKUTILS_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # GCC 12 warns falsely of "literal" + std::string
endif()
if(TASKUTILS_SANITIZE)
  add_compile_options(-fsanitize=${TASKUTILS_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${TASKUTILS_SANITIZE})
endif()

# Libraries outside the system's directories are found from the installed programs too.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# Otherwise the search path is padded with empty entries, which mean the working directory.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

include(cmake/Dependencies.cmake)
include(cmake/Programs.cmake)

add_subdirectory(lib)
add_subdirectory(tools/tsort-gb)
add_subdirectory(tools/run-task)
add_subdirectory(tools/pack)
add_subdirectory(tools/profile)
include(cmake/Packaging.cmake)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
