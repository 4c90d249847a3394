load("//tools/lint:defs.bzl", "lint_package")

filegroup(
    name = "qemu",
    srcs = [
        "guest",
        "init",
    ],
    visibility = ["//tests:__subpackages__"],
)

lint_package()
