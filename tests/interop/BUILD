load("@rules_python//python:defs.bzl", "py_library", "py_test")
load("//tools/lint:defs.bzl", "lint_package")

py_library(
    name = "frames",
    testonly = True,
    srcs = ["frames.py"],
    data = ["//tests/captures:softroce"],
    visibility = ["//tests:__subpackages__"],
)

[
    py_test(
        name = name,
        size = "small",
        timeout = "long",
        srcs = [name + ".py"],
        deps = [
            ":frames",
            "//sw/cli/testing:command",
        ],
    )
    for name in [
        "capture_formats_test",
        "congestion_frames_test",
        "foreign_frames_test",
        "own_captures_test",
    ]
]

lint_package()
