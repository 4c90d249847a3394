load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools/lint:defs.bzl", "lint_package")

SUPPORT = [
    "//tests/support:main",
    "//tests/support:matchers",
    "//tests/support:scripted_peer",
    "//tests/support:transfer",
    "//tests/support:two_nics",
]

cc_test(
    name = "protocol_test",
    size = "medium",
    srcs = [
        "recovery_test.cc",
        "transfer_test.cc",
    ],
    deps = SUPPORT,
)

lint_package()
