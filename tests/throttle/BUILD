load("@rules_cc//cc:defs.bzl", "cc_test")
load("//sw/firmware:defs.bzl", "skerry_algorithm")
load("//tools/lint:defs.bzl", "lint_package")

skerry_algorithm(
    name = "fixed",
    srcs = ["fixed.c"],
)

cc_test(
    name = "throttle_test",
    size = "medium",
    srcs = [
        "credits_test.cc",
        "rate_test.cc",
    ],
    deps = [
        ":fixed_embedded",
        "//tests/support:frame",
        "//tests/support:main",
        "//tests/support:matchers",
        "//tests/support:scripted_peer",
        "//tests/support:transfer",
        "//tests/support:two_nics",
    ],
)

lint_package()
