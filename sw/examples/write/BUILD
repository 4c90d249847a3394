load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools/lint:defs.bzl", "lint_package")

# A program that checks its own result, so `bazel run` and `bazel test` both take it.
cc_test(
    name = "write",
    size = "small",
    srcs = ["write.cc"],
    deps = [
        "//driver",
        "//sim:fabric",
    ],
)

exports_files(["write.cc"])

lint_package()
