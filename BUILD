load("//tools/install:defs.bzl", "debian_package", "installed_tree", "installer", "tarball")
load("//tools/install:library.bzl", "installed_library")
load("//tools/lint:defs.bzl", "lint_package")

exports_files([
    ".clang-format",
    ".clang-tidy",
    ".ruff.toml",
    "WORKSPACE",
])

alias(
    name = "skerry",
    actual = "//sw/cli:skerry",
)

VERSION = "0.1.0"

installed_library(
    name = "libskerry",
    cmake_target = "skerry::driver",
    description = "The driver of the Skerry RoCEv2 NIC",
    library_name = "skerry",
    version = VERSION,
    deps = [
        "//driver",
        "//driver:bus",
        "//driver:result",
        "//driver/status",
    ],
)

installed_library(
    name = "libskerry_sim",
    cflags = ["-DSC_CPLUSPLUS=201703L"],
    cmake_target = "skerry::sim",
    description = "Simulated Skerry NICs",
    library_name = "skerry-sim",
    requires = [":libskerry"],
    version = VERSION,
    deps = [
        "//sim:events",
        "//sim:fabric",
        "//sim:fabric_file",
        "//sim:foreign_memory",
        "//sim:identity",
        "//sim:options",
        "//sim:probe",
        "//sim:statistics",
        "//sim/base:picos",
        "//sim/nic",
        "//sim/nic:pins",
        "//sim/nic:waveform",
    ],
)

installed_library(
    name = "libskerry_gpu",
    cmake_target = "skerry::gpu",
    description = "Queues of a Skerry NIC that CUDA kernels or CPU threads drive",
    library_name = "skerry-gpu",
    requires = [":libskerry"],
    version = VERSION,
    deps = ["//sw/gpu"],
)

# All that is installed, whichever way.
installed_tree(
    name = "tree",
    # What the programs load, and what the libraries link with.
    depends = [
        "libc6 (>= 2.36)",
        "libcsv3",
        "libfmt-dev",
        "libfmt9",
        "libgcc-s1",
        "liblz4-1",
        "liblz4-dev",
        "libpcap0.8",
        "libstdc++6 (>= 12)",
        "libsystemc (>= 2.3.4)",
        "libsystemc-dev",
        "libtomlplusplus-dev",
        "libtomlplusplus3 (>= 3.3.0)",
        "zlib1g",
        "zlib1g-dev",
    ],
    files = {
        "//sim/example:dumbbell.toml": "share/skerry/fabrics/",
        "//sim/example:leaf-spine.toml": "share/skerry/fabrics/",
        "//sw/cli:skerry": "bin/",
        "//sw/cli/completion:_skerry": "share/zsh/site-functions/",
        "//sw/cli/completion:skerry.fish": "share/fish/vendor_completions.d/",
        "//sw/cli/completion:skerry.sh": "share/bash-completion/completions/skerry",
        "//sw/firmware:firmware.h": "include/skerry/firmware.h",
        "//sw/firmware:firmware.ld": "lib/skerry-firmware/",
        "//sw/firmware:library": "lib/skerry-firmware/",
        "//sw/firmware/congestion:congestion.h": "include/skerry/congestion.h",
        "//sw/firmware/congestion:congestion.ld": "lib/skerry-firmware/",
        "//sw/firmware/congestion:library": "lib/skerry-firmware/",
        "//sw/gpu:gpu_bus.h": "include/skerry/sw/gpu/",
        "//sw/verbs:libskerry_verbs.so": "lib/",
    },
    libraries = [
        ":libskerry",
        ":libskerry_gpu",
        ":libskerry_sim",
    ],
    version = VERSION,
)

installer(
    name = "install",
    tree = ":tree",
    visibility = ["//tests/install:__pkg__"],
)

debian_package(
    name = "deb",
    fields = {
        "Maintainer": "The Skerry project",
        "Section": "devel",
        "Priority": "optional",
        "Suggests": "bash-completion, cmake, g++, gcc-riscv64-unknown-elf, ibverbs-utils, perftest, pkgconf",
        "Description": """open RoCEv2 NIC: driver, simulator and command line
 The skerry command runs the NIC's RTL in a simulator, runs unmodified verbs
 programs on it, and drives a PCI card through VFIO. The driver and the
 simulator are also static C++ libraries.""",
    },
    tree = ":tree",
    visibility = ["//tests/install:__pkg__"],
)

tarball(
    name = "tarball",
    tree = ":tree",
    visibility = ["//tests/install:__pkg__"],
)

lint_package()
