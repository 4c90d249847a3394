# shellcheck shell=bash
# The set-up of the QEMU guest. It builds on setup.sh.

# Each feature of the guest, and the modules that it loads in this order. rdma_rxe asks the crypto API
# for "crc32" by name, so no list of dependencies has crc32_generic.
readonly GUEST_MODULES=(
  'softroce virtio_pci virtio_net crc32_generic ib_uverbs rdma_ucm rdma_rxe'
  'vfio vfio_iommu_type1 vfio_pci'
  'share virtio_pci 9pnet_virtio 9p'
)

# Downloads Debian's present kernel package into the current folder. The arguments are apt's options.
download_kernel_package() {
  local package
  package=$(LC_ALL=C apt-cache "$@" depends linux-image-amd64 | sed -n 's/^ *Depends: //p;T;q')
  [[ $package ]] && apt-get -qq -o APT::Sandbox::User="$(id -un)" "$@" download "$package"
}

# The machine's package lists may be missing or old. Lists of our own need no privilege.
download_with_fresh_lists() {
  local options=(-o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache")
  mkdir -p lists/partial cache
  apt-get -qq -o APT::Sandbox::User="$(id -un)" "${options[@]}" update || true
  download_kernel_package "${options[@]}"
}

# Writes out the ELF kernel inside a bzImage. QEMU boots that directly, which saves seconds of
# emulated decompression.
unpack_kernel() {
  local offset
  offset=$(LC_ALL=C grep -aboP '\xfd7zXZ\x00' "$1" | LC_ALL=C sed -n '1s/:.*//p')
  [[ $offset ]] && xz -dc --single-stream <(tail -c "+$((offset + 1))" "$1")
}

# Copies a module from a tree to the folder of a list, and adds it to that behind those it needs.
copy_module() {
  local tree=$1 list=$2 file needed
  file=$(find "$tree" -name "${3//[-_]/[-_]}.ko" -print -quit)
  [[ $file ]] || die "the kernel package has no module $3"
  ! grep -qsxF "${file##*/}" "$list" || return 0
  for needed in $(tr '\0' '\n' <"$file" | LC_ALL=C sed -n 's/^depends=//p' | tr , ' '); do
    copy_module "$tree" "$list" "$needed" || return
  done
  cp "$file" "${list%/*}" && echo "${file##*/}" >>"$list"
}

# Fills ./kernel from the package that the argument names, or else from a download.
extract_guest_kernel() {
  local package=$1 feature module
  if [[ ! $package ]]; then
    say "downloading Debian's kernel package for the QEMU guest; it is not installed"
    download_kernel_package 2>/dev/null || download_with_fresh_lists ||
      die "could not download it; SKERRY_KERNEL_PACKAGE may name a linux-image .deb of Debian 12"
    package=$(echo ./*.deb)
  fi
  dpkg-deb --extract "$package" tree || die "could not unpack $package"
  mkdir -p kernel/modules
  unpack_kernel tree/boot/vmlinuz-* >kernel/vmlinux || die "$package has no xz-compressed kernel"
  for feature in "${GUEST_MODULES[@]}"; do
    for module in ${feature#* }; do
      copy_module tree "kernel/modules/${feature%% *}" "$module" || exit
    done
  done
}

# Installs what the guest needs, and exports the folder that has its kernel and modules. That
# appears only once it is whole.
set_up_guest() {
  local lists=$1 cache=${XDG_CACHE_HOME:-$HOME/.cache}/skerry digest
  digest=$(sha256sum <<<"${GUEST_MODULES[*]}")
  export SKERRY_GUEST_KERNEL=$cache/guest-kernel-${digest:0:8}
  (
    ensure_debian_packages "$lists/guest-packages.txt"
    [[ ! -d $SKERRY_GUEST_KERNEL ]] || exit 0
    package=${SKERRY_KERNEL_PACKAGE:+$(readlink -m "$SKERRY_KERNEL_PACKAGE")}
    scratch=$SKERRY_GUEST_KERNEL.part
    mkdir -p "$cache" && exec 9>"$cache/setup.lock" || exit
    flock --timeout 1800 9 || die "another set-up has been running for 30 minutes"
    [[ ! -d $SKERRY_GUEST_KERNEL ]] || exit 0
    trap 'rm -rf "$scratch"' EXIT
    rm -rf "$scratch" && mkdir "$scratch" && cd "$scratch" || exit
    extract_guest_kernel "$package" </dev/null >&2
    mv kernel "$SKERRY_GUEST_KERNEL"
  )
}
