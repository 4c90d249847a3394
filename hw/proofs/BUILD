load("//tools/lint:defs.bzl", "lint_package")
load("//tools/prove:defs.bzl", "proof_test")
load("//tools/rtl:defs.bzl", "rtl_library")
load(":sizes.bzl", "SIZED")

package(default_testonly = True)

rtl_library(
    name = "checkers",
    srcs = [
        "clearing.sv",
        "power_on.sv",
        "queue_checker.sv",
        "turn_checker.sv",
    ],
)

rtl_library(
    name = "cells",
    srcs = [
        "arbiter_proof.sv",
        "byte_aligner_proof.sv",
        "fifo_proof.sv",
        "id_queue_proof.sv",
        "small_fifo_proof.sv",
        "stream_register_proof.sv",
    ],
    deps = [
        ":checkers",
        "//hw/lib:cells",
    ],
)

rtl_library(
    name = "matrix_arbiter",
    srcs = ["matrix_arbiter_proof.sv"],
    deps = [
        ":checkers",
        "//hw/cores",
    ],
)

rtl_library(
    name = "crossing_fifo",
    srcs = ["crossing_fifo_proof.sv"],
    deps = [
        ":checkers",
        "//hw/shell:skerry_box",
    ],
)

rtl_library(
    name = "keys",
    srcs = [
        "key_bounds_proof.sv",
        "key_check_proof.sv",
        "key_commands_proof.sv",
        "key_spec_pkg.sv",
    ],
    deps = [
        ":checkers",
        "//hw/host",
    ],
)

# Yosys has no $onehot0. The harness asserts the same as SafeToSample_A.
UNREADABLE = {"crossing_fifo": [
    "TakenChangesOneBit_A",
    "WrittenChangesOneBit_A",
]}

[
    proof_test(
        name = "{}_{}_test".format(block, size),
        induction = induction,
        parameters = {parameter: str(size)},
        rtl = [library],
        steps = 40,
        tags = ["long_run"] if size in long_sizes else [],
        top = block + "_proof",
        without = UNREADABLE.get(block, []),
    )
    for block, (library, induction, parameter, sizes, long_sizes) in SIZED.items()
    for size in sizes + long_sizes
]

[
    proof_test(
        name = block + "_test",
        induction = 1,
        rtl = [library],
        top = block + "_proof",
    )
    for block, library in {
        "byte_aligner": ":cells",
        "key_bounds": ":keys",
        "stream_register": ":cells",
    }.items()
]

proof_test(
    name = "quick_fifo_test",
    induction = SIZED["fifo"][1],
    parameters = {
        "Depth": "32",
        "Quick": "1",
    },
    rtl = [":cells"],
    steps = 40,
    top = "fifo_proof",
)

lint_package()
