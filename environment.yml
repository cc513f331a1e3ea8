# The compiler and the libraries from conda-forge, for building without root. scripts/setup makes this environment.
name: taskutils
channels:
  - conda-forge
dependencies:
  - binutils
  - c-compiler
  - cxx-compiler
  - cmake
  - ninja
  - make
  - cli11
  - eigen
  - fmt
  - graphblas
  - hdf5
  - libboost-headers
  - libhwloc
  - libseccomp
  - libutf8proc
  - pcre2
  - simdjson
  - xxhash
  - zlib
  - zstd
  # For the tests.
  - gtest
  - bats-core
  - jq
  - procps-ng
  - parallel
  - time
