# shellcheck shell=bash
# The set-up steps of tools/bazel. Standard output belongs to Bazel, so they speak on standard error.

readonly MICROMAMBA_RELEASE=https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0
# python3-pyverbs ships rdma-core's tests as documentation, which dpkg leaves out on slim images.
readonly RDMA_CORE_DOCS=/usr/share/doc/rdma-core

say() { echo "tools/${0##*/}: $*" >&2; }

die() {
  say "$*"
  exit 1
}

have() { command -v "$1" >/dev/null; }

# Prints the entries of a package list.
read_list() { sed -e '/^#/d' -e '/^$/d' "$1"; }

as_root() {
  if [[ $(id -u) == 0 ]]; then "$@"; else sudo "$@"; fi
}

has_needed_files() {
  [[ $1 != python3-pyverbs || -f ${DPKG_ROOT:-}$RDMA_CORE_DOCS/tests/run_tests.py ]]
}

ensure_debian_packages() {
  local list=$1 wanted statuses package missing=()
  mapfile -t wanted < <(read_list "$list")
  if ! have dpkg-query; then
    say "this is not Debian; assuming that the equivalents of $list are installed"
    return
  fi
  # dpkg-query fails when it has never heard of one of the packages.
  statuses=$(dpkg-query -W -f '<${Package} ${db:Status-Status}>' "${wanted[@]}" 2>/dev/null || true)
  for package in "${wanted[@]}"; do
    if [[ $statuses != *"<$package installed>"* ]] || ! has_needed_files "$package"; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  local options=(--reinstall -o "DPkg::Options::=--path-include=$RDMA_CORE_DOCS/*")
  if [[ $(id -u) != 0 ]] && ! have sudo; then
    die "there is no sudo here; as root, run: apt-get install ${missing[*]} ${options[*]@Q}"
  fi
  say "installing Debian packages: ${missing[*]}"
  # One unreachable source fails the update, yet the packages may well be in another.
  as_root apt-get update -qq >&2 || say "apt-get update failed; trying the lists at hand"
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    "${options[@]}" -o DPkg::Lock::Timeout=300 "${missing[@]}" </dev/null >&2 ||
    die "could not install: ${missing[*]}"
}

# Downloads micromamba to the given path, which appears only once the checksum has matched.
download_micromamba() {
  local destination=$1 platform url published actual
  case $(uname -m) in
    x86_64) platform=linux-64 ;;
    aarch64) platform=linux-aarch64 ;;
    *) die "no micromamba is known for $(uname -m); put micromamba, mamba or conda on PATH" ;;
  esac
  url=${SKERRY_MICROMAMBA_RELEASE:-$MICROMAMBA_RELEASE}/micromamba-$platform
  local fetch=(curl --fail --silent --show-error --location --connect-timeout 30 --max-time 600)

  say "downloading $url to $destination"
  published=$("${fetch[@]}" "$url.sha256") || die "could not download $url.sha256"
  published=${published%%[[:space:]]*}
  if ! "${fetch[@]}" --output "$destination.part" "$url"; then
    rm -f "$destination.part"
    die "could not download $url"
  fi
  read -r actual _ < <(sha256sum <"$destination.part")
  if [[ $actual != "$published" ]]; then
    rm "$destination.part"
    die "$url has checksum $actual, but its makers publish '$published'"
  fi
  chmod +x "$destination.part"
  mv "$destination.part" "$destination"
}

# Prints the program that creates conda environments, downloading one into the cache if need be.
find_conda() {
  local cache=$1
  command -v micromamba || command -v mamba || command -v conda || {
    [[ -x $cache/micromamba ]] || download_micromamba "$cache/micromamba"
    echo "$cache/micromamba"
  }
}

# Prints where the environment for a list of pins belongs: the given path, and a digest of them.
environment_folder() {
  local stem=$1 list=$2 digest
  digest=$(read_list "$list" | sha256sum)
  echo "$stem-${digest:0:8}"
}

# The environment's file `last` gets its text at the end, so an interrupted installation starts again.
ensure_environment() {
  local folder=$1 list=$2 last=$1/$3 text=$4 cache=${1%/*} conda pins
  [[ ! -f $last ]] || return 0
  mkdir -p "$cache"
  (
    flock --timeout 1800 9 || die "another tools/bazel has been installing for 30 minutes"
    [[ ! -f $last ]] || exit 0
    conda=$(find_conda "$cache") || exit 1
    mapfile -t pins < <(read_list "$list")
    say "installing from conda-forge into $folder: ${pins[*]}"
    rm -rf "$folder"
    MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$cache/mamba} "$conda" create --yes --quiet \
      --prefix "$folder" --override-channels --channel conda-forge "${pins[@]}" </dev/null >&2 ||
      die "$conda could not create $folder"
    echo "$text" >"$last"
  ) 9>"$cache/setup.lock"
}

# Installs what every build needs, from the lists in the given folder. Exports the paths of both
# environments, so that Bazel sees the same repositories whether or not lint is installed.
set_up() {
  local lists=$1 cache=${XDG_CACHE_HOME:-$HOME/.cache}/skerry
  ensure_debian_packages "$lists/debian-packages.txt"
  SKERRY_TOOLCHAIN=$(environment_folder "$cache/toolchain" "$lists/conda-packages.txt")
  SKERRY_LINT_TOOLS=$(environment_folder "$cache/lint" "$lists/lint-packages.txt")
  export SKERRY_TOOLCHAIN SKERRY_LINT_TOOLS
  ensure_environment "$SKERRY_TOOLCHAIN" "$lists/conda-packages.txt" \
    bazelrc "build --disk_cache='$cache/disk-cache'"
}

set_up_lint() { ensure_environment "$SKERRY_LINT_TOOLS" "$1/lint-packages.txt" installed ""; }
