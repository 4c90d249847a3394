load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools/lint:defs.bzl", "lint_package")
load("//tools/tsan:defs.bzl", "tsan_test")

cc_library(
    name = "fixture",
    testonly = True,
    hdrs = ["fixture.h"],
    deps = [
        "//sw/onesided",
        "//tests/support:cosim_fixture",
    ],
)

cc_test(
    name = "group_test",
    size = "small",
    timeout = "moderate",
    srcs = ["group_test.cc"],
    tags = ["sanitized"],
    deps = [
        ":fixture",
        "//driver:allocations",
        "//sim:fabric",
        "//sw/onesided:internal",
        "//tests/support:main",
    ],
)

cc_test(
    name = "mix_test",
    size = "small",
    timeout = "long",
    srcs = ["mix_test.cc"],
    tags = ["sanitized"],
    deps = [
        ":fixture",
        "//tests/support:main",
    ],
)

tsan_test(
    name = "mix_tsan_test",
    size = "small",
    timeout = "long",
    args = ["--gtest_filter=*Threads*"],
    test = ":mix_test",
)

lint_package()
