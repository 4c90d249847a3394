load("//tools/lint:defs.bzl", "lint_package")

exports_files(
    ["registers.md"],
    visibility = ["//hw/abi:__pkg__"],
)

exports_files(
    [
        "congestion-programs.md",
        "firmware.md",
    ],
    visibility = ["//tests/install:__pkg__"],
)

exports_files(
    ["testing.md"],
    visibility = ["//tests/cosim:__pkg__"],
)

exports_files(
    ["debugging.md"],
    visibility = ["//tests/conformance:__pkg__"],
)

lint_package()
