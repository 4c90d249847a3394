"""The sizes at which blocks are proved. docs/proofs.md lists them too."""

# For each block: its library, the depth of its induction, the parameter that gives its size, the
# sizes of every run, and those that --config=long adds.
SIZED = {
    "arbiter": (":cells", 0, "Inputs", [2, 3, 4, 6, 8], [5, 7]),
    "crossing_fifo": (":crossing_fifo", 1, "Depth", [2, 16], [4]),
    "fifo": (":cells", 1, "Depth", [2, 128], [16, 32, 64, 256]),
    "id_queue": (":cells", 2, "Ids", [2, 4], [8]),
    "key_check": (":keys", 1, "NumKeys", [4], [16]),
    "key_commands": (":keys", 3, "NumKeys", [2], [4]),
    # Its time grows steeply: 11 inputs take more than five minutes.
    "matrix_arbiter": (":matrix_arbiter", 1, "Inputs", [5], [8]),
    "small_fifo": (":cells", 1, "Depth", [2, 4, 8, 16, 32, 64], []),
}
