workspace(name = "skerry")

load("//tools/setup:toolchain.bzl", "conda_toolchain")

# Nothing is downloaded: tools/bazel has installed it all before Bazel starts.
conda_toolchain(name = "toolchain")

local_repository(
    name = "system",
    path = "tools/repos/system",
)

# Stand-ins for the repositories that Bazel's built-in packages would download.
local_repository(
    name = "bazel_skylib",
    path = "tools/repos/bazel_skylib",
)

local_repository(
    name = "rules_cc",
    path = "tools/repos/rules_cc",
)

local_repository(
    name = "rules_python",
    path = "tools/repos/rules_python",
)
