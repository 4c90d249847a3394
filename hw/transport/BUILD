load("//tools/lint:defs.bzl", "lint_package")
load("//tools/rtl:defs.bzl", "rtl_library", "rtl_test")

rtl_library(
    name = "transport",
    # do not sort
    srcs = [
        "transport_pkg.sv",
        "descriptor_pkg.sv",
        "receive_pkg.sv",
        "transmit_pkg.sv",
    ] + glob(
        ["*.sv"],
        exclude = ["*_pkg.sv"],
    ),
    visibility = ["//hw:__subpackages__"],
    deps = [
        "//hw/host:key_check",
        "//hw/lib:cells",
        "//hw/lib:packages",
    ],
)

rtl_test(
    name = "list_walker_test",
    rtl = [":transport"],
    top = "list_walker",
    deps = ["//hw/abi"],
)

rtl_test(
    name = "notifier_test",
    parameters = {"NumQps": 64},
    rtl = [":transport"],
    top = "notifier",
)

rtl_test(
    name = "timers_test",
    parameters = {"NumQps": 16},
    rtl = [":transport"],
    top = "timers",
)

lint_package()
