# The Debian libraries of tools/setup/debian-packages.txt. Their headers are on the default path.

load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "benchmark",
    testonly = True,
    linkopts = ["-lbenchmark"],
    deps = [":threads"],
)

cc_library(name = "cli11")

cc_library(
    name = "csv",
    linkopts = ["-lcsv"],
)

cc_library(
    name = "fmt",
    linkopts = ["-lfmt"],
)

cc_library(
    name = "gmock",
    testonly = True,
    linkopts = ["-lgmock"],
    deps = [":gtest"],
)

cc_library(
    name = "gtest",
    testonly = True,
    linkopts = ["-lgtest"],
    deps = [":threads"],
)

cc_library(
    name = "ibverbs",
    linkopts = ["-libverbs"],
)

# For what takes the place of libibverbs, and so must not link it.
cc_library(name = "ibverbs_headers")

cc_library(
    name = "rdmacm",
    linkopts = ["-lrdmacm"],
    deps = [":ibverbs"],
)

cc_library(name = "json")

cc_library(
    name = "libfuzzer",
    testonly = True,
    linkopts = ["/usr/lib/llvm-14/lib/clang/14.0.6/lib/linux/libclang_rt.fuzzer_no_main-x86_64.a"],
    deps = [":threads"],
)

cc_library(
    name = "lz4",
    linkopts = ["-llz4"],
)

cc_library(
    name = "pcap",
    linkopts = ["-lpcap"],
)

# Debian builds SystemC as C++17, and the library refuses to link with code that claims otherwise.
cc_library(
    name = "systemc",
    defines = ["SC_CPLUSPLUS=201703L"],
    linkopts = ["-lsystemc"],
    deps = [":threads"],
)

cc_library(
    name = "threads",
    linkopts = ["-pthread"],
)

cc_library(
    name = "toml",
    linkopts = ["-ltomlplusplus"],
)

cc_library(
    name = "zlib",
    linkopts = ["-lz"],
)
