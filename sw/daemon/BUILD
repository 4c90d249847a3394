load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools/lint:defs.bzl", "lint_package")

package(default_visibility = [
    "//sw/cli:__subpackages__",
    "//sw/daemon:__subpackages__",
    "//tests:__subpackages__",
])

# It knows nothing of the simulator.
cc_library(
    name = "server",
    srcs = [
        "client_memory.cc",
        "client_process.cc",
        "congestion_desk.cc",
        "congestion_desk.h",
        "connection_tenancy.cc",
        "connection_tenancy.h",
        "doorbell_relay.cc",
        "doorbell_relay.h",
        "listener.cc",
        "server.cc",
        "session.cc",
        "session.h",
        "shared_memory.cc",
        "shared_nics.cc",
        "tenancy.cc",
        "tenancy.h",
    ],
    hdrs = [
        "backend.h",
        "client_memory.h",
        "client_process.h",
        "listener.h",
        "request.h",
        "server.h",
        "shared_memory.h",
        "shared_nics.h",
    ],
    deps = [
        "//driver:internal",
        "//hw/abi",
    ],
)

cc_library(
    name = "card_backend",
    srcs = [
        "card_backend.cc",
        "card_memory.cc",
        "card_memory.h",
    ],
    hdrs = ["card_backend.h"],
    deps = [
        ":server",
        "//driver:internal",
        "//hw/abi",
    ],
)

cc_library(
    name = "socket_port",
    srcs = [
        "frame_stream.cc",
        "socket_port.cc",
    ],
    hdrs = [
        "frame_stream.h",
        "socket_port.h",
    ],
    deps = [
        ":server",
        "//driver:internal",
    ],
)

cc_test(
    name = "socket_port_test",
    size = "small",
    srcs = ["socket_port_test.cc"],
    tags = ["sanitized"],
    deps = [
        ":socket_port",
        "//driver:internal",
        "//tests/support:main",
        "@system//:gtest",
    ],
)

cc_library(
    name = "simulated_backend",
    srcs = ["simulated_backend.cc"],
    hdrs = ["simulated_backend.h"],
    deps = [
        ":server",
        ":socket_port",
        "//sim:fabric",
    ],
)

lint_package()
