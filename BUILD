load("//tools/install:defs.bzl", "installed_library", "installer")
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
    description = "The driver of the Skerry RoCEv2 NIC",
    library_name = "skerry",
    version = VERSION,
    deps = [
        "//driver",
        "//driver:bus",
        "//driver:result",
    ],
)

installed_library(
    name = "libskerry_sim",
    cflags = ["-DSC_CPLUSPLUS=201703L"],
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

installer(
    name = "install",
    libraries = [
        ":libskerry",
        ":libskerry_sim",
    ],
    programs = [":skerry"],
    shared_libraries = ["//sw/verbs:libskerry_verbs.so"],
    visibility = ["//tests/install:__pkg__"],
)

lint_package()
