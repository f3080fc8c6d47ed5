# Everything that building and testing need, for machines without root. The scripts install it into
# build/conda when they cannot use apt-get. nvcc, if it is on the PATH, is used from there.
name: twinsgd
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=12
  - cmake>=3.25
  - ninja
  - ccache
  - openblas
  - libhwy
  - eigen=3.4
  - tomlplusplus
  - cli11
  - nlohmann_json
  - fmt
  - fast_float
  - libboost-devel
  - muparser
  - nlopt
  - libutf8proc
  - libmagic
  - xxhash
  - libsqlite
  - zlib
  - bzip2
  - xz
  - zstd
  - gtest
  - gmock
  - benchmark
  - clang-14
  - clang-format=14
  - clang-tools=14
  - python=3.11
