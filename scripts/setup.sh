# shellcheck shell=bash
# Sourced by the other scripts: installs what is missing, and builds what is stale. Speaks on stderr.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
build=${TWINSGD_BUILD:-$root/build/release}
conda_env=$root/build/conda

say() { echo "twinsgd: $*" >&2; }

packages_of() {
  awk -v groups=" $* " 'index(groups, " " $1 " ") { print $2 }' "$root/scripts/packages.txt"
}

missing_packages() {
  local wanted
  wanted=$(packages_of "$@")
  # shellcheck disable=SC2086
  grep -vxFf <(dpkg-query -W -f '${db:Status-Status} ${Package}\n' $wanted 2>/dev/null | sed -n 's/^installed //p') \
    <<<"$wanted" || true
}

install_with_apt() {
  local as_root=()
  command -v apt-get >/dev/null || return 1
  if ((EUID != 0)); then
    command -v sudo >/dev/null || return 1
    as_root=(sudo)
    [[ -t 0 ]] || as_root+=(-n)
  fi
  say "installing with apt-get: $*"
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2
}

install_with_conda() {
  local conda=${MAMBA_EXE:-${CONDA_EXE:-$(command -v micromamba mamba conda | head -n 1)}}
  [[ -n $conda ]] || return 1
  say "installing environment.yml from conda-forge into $conda_env"
  rm -rf "$conda_env" "$build/CMakeCache.txt"
  "$conda" env create --yes --quiet --prefix "$conda_env" --file "$root/environment.yml" >&2 || return 1
  cp "$root/environment.yml" "$conda_env/installed.yml"
}

use_conda_env() {
  export PATH=$conda_env/bin:$PATH CMAKE_PREFIX_PATH=$conda_env CC=$conda_env/bin/gcc CXX=$conda_env/bin/g++
  export CUDAHOSTCXX=$CXX
}

# Makes sure of the named groups of scripts/packages.txt. TWINSGD_SETUP=conda skips apt, and
# TWINSGD_SETUP=none trusts what is installed.
provide() {
  local missing=()
  [[ ${TWINSGD_SETUP:-} != none ]] || return 0
  if cmp -s "$root/environment.yml" "$conda_env/installed.yml"; then
    use_conda_env
    return
  fi
  mapfile -t missing < <(missing_packages "$@")
  if [[ ${TWINSGD_SETUP:-} != conda ]]; then
    if ((${#missing[@]} == 0)) || install_with_apt "${missing[@]}"; then return; fi
  fi
  if install_with_conda; then
    use_conda_env
    return
  fi
  say "cannot install what the build needs. On Debian 12, Ubuntu 24.04 or later, run"
  echo "  sudo apt-get install ${missing[*]}" >&2
  say "or, without root, install micromamba or conda and repeat this command"
  exit 1
}

# Runs the rest of the line with the build to itself, since several ranks may start at once.
alone() {
  mkdir -p "$build"
  (
    flock 9 2>/dev/null || true
    "$@"
  ) 9>"$build/.lock"
}

configure() {
  local cuda=OFF wanted
  if command -v nvcc >/dev/null; then cuda=ON; fi
  wanted=("-DTWINSGD_CUDA=${TWINSGD_CUDA:-$cuda}" "$@")
  if [[ -e $build/build.ninja && -e $build/CMakeCache.txt ]]; then
    local option stale=
    for option in "${wanted[@]}"; do
      option=${option#-D}
      grep -qx "${option%%=*}:[A-Z]*=${option#*=}" "$build/CMakeCache.txt" || stale=1
    done
    [[ -n $stale ]] || return 0
  fi
  say "configuring the build in $build"
  rm -f "$build/lib/twinsgd/libtwinsgd_cuda.so"
  cmake -S "$root" -B "$build" --preset release --log-level=WARNING "${wanted[@]}" >"$build/configure.log" || exit 1
  if ! grep -q 'libtwinsgd_cuda[.]so' "$build/build.ninja"; then
    say "building for the CPU only; put nvcc 12 or later on the PATH to build for CUDA too"
  fi
}

compile() {
  local line announced=
  # ninja has no quiet mode that still shows work, so its lines are sifted.
  NINJA_STATUS="[%f/%t, %es] " ninja -C "$build" -j "$(nproc)" "$@" | while IFS= read -r line; do
    case $line in
      "ninja: Entering"* | "ninja: no work"* | *"Re-checking globbed"*) continue ;;
    esac
    [[ -n $announced ]] || say "building; the first time takes about 10 minutes of CPU time, on $(nproc) cores at once"
    announced=1
    echo "$line" >&2
  done
}

# A virtual environment in $1 with the requirements in the file $2.
provide_python() {
  if ! cmp -s "$2" "$1/installed.txt"; then
    say "installing into $1: $(grep -v '^#' "$2" | xargs)"
    python3 -m venv "$1"
    "$1/bin/python" -m pip install --quiet --disable-pip-version-check -r "$2" >&2
    cp "$2" "$1/installed.txt"
  fi
}
