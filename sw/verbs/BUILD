load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//tools/lint:defs.bzl", "lint_package")

cc_binary(
    name = "libskerry_verbs.so",
    srcs = glob([
        "*.cc",
        "*.h",
        "rdma_cm/*",
    ]),
    additional_linker_inputs = ["exports.lds"],
    linkopts = [
        "-Wl,--version-script=$(location :exports.lds)",
        "-Wl,--no-undefined,--gc-sections,--as-needed",
        # Loading the shared one first would keep a program from the libstdc++ that it came with.
        "-l:libstdc++.a",
    ],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = [
        "//driver",
        "//driver:connections",
        "//hw/abi",
        "@system//:ibverbs_headers",
    ],
)

lint_package()
