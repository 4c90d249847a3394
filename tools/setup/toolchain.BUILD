load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

[
    alias(
        name = program.removeprefix("bin/"),
        actual = program,
    )
    for program in glob(["bin/*"])
]

cc_library(
    name = "verilator_runtime",
    srcs = [
        "verilator/include/verilated.cpp",
        "verilator/include/verilated_fst_c.cpp",
        "verilator/include/verilated_threads.cpp",
    ],
    copts = [
        "-w",
        "-include tools/rtl/fst_checks.h",
        "-include tools/rtl/verilator_output.h",
        "-DVL_PRINTF=skerry::VerilatorPrintf",
    ],
    # One definition for the runtime, the models and their users.
    defines = [
        "VL_TIME_CONTEXT",
        "VM_TRACE=1",
        "VM_TRACE_FST=1",
    ],
    includes = [
        "verilator/include",
        "verilator/include/vltstd",
    ],
    textual_hdrs = glob([
        "verilator/include/**/*.h",
        "verilator/include/fstcpp/*.cpp",
    ]),
    deps = [
        "@//tools/rtl:fst_checks",
        "@//tools/rtl:verilator_output",
        "@system//:lz4",
        "@system//:threads",
        "@system//:zlib",
    ],
)

cc_library(
    name = "verilator_coverage_runtime",
    srcs = ["verilator/include/verilated_cov.cpp"],
    copts = ["-w"],
    deps = [":verilator_runtime"],
)
