load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/lint:defs.bzl", "lint_package")
load("//tools/rtl:defs.bzl", "rtl_library", "rtl_test")

rtl_library(
    name = "net",
    srcs = [
        "crc_accumulator.sv",
        "crc_pkg.sv",
        "crc_rewinder.sv",
        "net_loopback.sv",
        "net_pkg.sv",
        "net_port.sv",
        "net_receiver.sv",
        "net_transmitter.sv",
        "pause_sender.sv",
        "pause_timers.sv",
        "rx_buffer.sv",
        "rx_icrc_check.sv",
        "rx_loop_room.sv",
        "rx_parser.sv",
        "rx_steering.sv",
        "tx_framer.sv",
        "tx_header_builder.sv",
        "tx_sealer.sv",
    ],
    visibility = ["//hw:__subpackages__"],
    deps = [
        "//hw/lib:cells",
        "//hw/lib:packages",
    ],
)

cc_library(
    name = "reference",
    testonly = True,
    srcs = ["reference.cc"],
    hdrs = ["reference.h"],
    deps = [
        "@system//:pcap",
        "@system//:zlib",
    ],
)

rtl_test(
    name = "net_port_test",
    size = "medium",
    srcs = [
        "congestion_test.cc",
        "loopback_test.cc",
        "port_agents.h",
        "port_fixture.cc",
        "port_fixture.h",
        "receive_address_test.cc",
        "receive_test.cc",
        "transmit_test.cc",
    ],
    data = ["//tests/captures:softroce"],
    rtl = [":net"],
    top = "net_port",
    deps = [":reference"],
)

lint_package()
