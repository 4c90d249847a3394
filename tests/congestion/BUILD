load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools/lint:defs.bzl", "lint_package")

cc_test(
    name = "events_test",
    size = "medium",
    srcs = ["events_test.cc"],
    copts = ["-O0"],
    deps = [
        "//driver",
        "//sw/firmware/congestion/testing:witness_embedded",
        "//sw/firmware/congestion/testing:witness_header",
        "//tests/support:main",
        "//tests/support:matchers",
        "//tests/support:scripted_peer",
        "//tests/support:transfer",
        "//tests/support:two_nics",
    ],
)

cc_test(
    name = "wire_test",
    size = "medium",
    srcs = ["wire_test.cc"],
    deps = [
        "//driver",
        "//tests/support:frame",
        "//tests/support:main",
        "//tests/support:matchers",
        "//tests/support:scripted_peer",
        "//tests/support:transfer",
        "//tests/support:two_nics",
    ],
)

lint_package()
