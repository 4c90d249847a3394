load("//tools/lint:defs.bzl", "lint_package")
load("//tools/rtl:defs.bzl", "rtl_library", "rtl_test")

package(default_visibility = ["//hw:__subpackages__"])

rtl_library(
    name = "key_check",
    srcs = ["key_check.sv"],
    deps = [
        "//hw/lib:cells",
        "//hw/lib:packages",
    ],
)

rtl_library(
    name = "host",
    srcs = [
        "address_table.sv",
        "burst_splitter.sv",
        "checksum_filler.sv",
        "checksum_finder.sv",
        "command_sequencer.sv",
        "completion_queues.sv",
        "completion_reporter.sv",
        "control_port.sv",
        "counters.sv",
        "doorbell_merge.sv",
        "engine_reset.sv",
        "event_queue.sv",
        "gather.sv",
        "host_interface.sv",
        "host_pkg.sv",
        "key_commands.sv",
        "key_rules.sv",
        "nic_clock.sv",
        "payload_buffer.sv",
        "piece_walker.sv",
        "read_port.sv",
        "registers.sv",
        "rule_table.sv",
        "write_data.sv",
        "write_port.sv",
        "write_tracker.sv",
    ],
    deps = [
        ":key_check",
        "//hw/lib:cells",
        "//hw/lib:packages",
    ],
)

rtl_test(
    name = "key_check_test",
    parameters = {"NumKeys": 16},
    rtl = [":key_check"],
    top = "key_check",
)

# The blocks are tested together, so that one model serves them all.
rtl_test(
    name = "host_interface_test",
    srcs = [
        "arming_test.cc",
        "axi_memory.cc",
        "axi_memory.h",
        "completion_fixture.h",
        "completion_test.cc",
        "control_test.cc",
        "host_fixture.cc",
        "host_fixture.h",
        "key_fixture.h",
        "key_random_test.cc",
        "key_test.cc",
        "read_test.cc",
        "scatter_test.cc",
    ],
    parameters = {
        "NumCqs": 16,
        "NumKeys": 64,
        "NumQps": 32,
    },
    rtl = [":host"],
    top = "host_interface",
    deps = ["//tests/support:random"],
)

lint_package()
