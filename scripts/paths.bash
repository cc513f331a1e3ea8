# Where the scripts, the tests and the benchmark find things. Sourced.
# shellcheck disable=SC2034  # the variables are for whoever sources this
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${TASKUTILS_BUILD:-$root/build}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/taskutils
peers=$cache/peers
shared=$root/../shared
toolchain=$cache/toolchain
# A build that began with conda-forge's compiler and libraries keeps them.
if [[ -e $build/.from-conda ]]; then
  PATH=$toolchain/bin:$PATH
  export CC=$toolchain/bin/cc CXX=$toolchain/bin/c++ CMAKE_PREFIX_PATH=$toolchain
fi
PATH=$build/bin:$build/testbin:$PATH
# Checkouts and build directories share what they compile.
if command -v ccache >/dev/null; then
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
fi
