load("@rules_cc//cc:defs.bzl", "cc_test")
load("//sw/firmware:defs.bzl", "skerry_firmware")
load("//tools/lint:defs.bzl", "lint_package")

skerry_firmware(
    name = "exercises",
    srcs = ["exercises.c"],
    visibility = ["//tests:__subpackages__"],
)

skerry_firmware(
    name = "classes",
    srcs = ["classes.cc"],
)

cc_test(
    name = "cores_test",
    size = "medium",
    srcs = [
        "cores_fixture.cc",
        "cores_fixture.h",
        "faults_test.cc",
        "memory_test.cc",
        "threads_test.cc",
        "work_test.cc",
    ],
    copts = ["-O0"],
    data = [
        ":classes",
        ":exercises",
    ],
    deps = [
        "//driver",
        "//hw/abi",
        "//sw/firmware:header",
        "//tests/support:main",
        "//tests/support:matchers",
        "//tests/support:must",
        "//tests/support:two_nics",
    ],
)

lint_package()
