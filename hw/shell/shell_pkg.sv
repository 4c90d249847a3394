// What the blocks of the shell's wrapper hand to each other.
package shell_pkg;
  // One access to the engine's control port.
  typedef struct packed {
    logic        writes;
    logic [19:0] address;
    logic [31:0] data;
  } access_t;
endpackage
