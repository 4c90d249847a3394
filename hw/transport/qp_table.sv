// One block's copy of each QP's state, and of the settings that the block needs.
// The outputs follow a read by one cycle, and hold until the next.
module qp_table
  import abi_pkg::*;
  import engine_pkg::*;
  import transport_pkg::*;
#(
  parameter type         T      = logic,
  parameter int unsigned NumQps = 2
) (
  input  logic       clk_i,
  input  logic       rst_ni,
  input  qp_update_t update_i,
  input  T           settings_i,
  input  logic       read_i,
  input  qp_t        qp_i,
  output qp_state_e  state_o,
  output T           settings_o
);
  logic unused;
  assign unused = ^update_i;

  cleared_ram #(.T(qp_state_e), .Depth(NumQps), .IndexBits(QpIndexBits)) u_states (
    .clk_i,
    .rst_ni,
    .write_i      (update_i.write_state),
    .write_index_i(update_i.side.qp),
    .write_data_i (update_i.state),
    .read_i,
    .read_index_i (qp_i),
    .read_data_o  (state_o)
  );

  ram #(.T(T), .Depth(NumQps), .IndexBits(QpIndexBits)) u_settings (
    .clk_i,
    .write_i      (update_i.write_settings),
    .write_index_i(update_i.side.qp),
    .write_data_i (settings_i),
    .read_i,
    .read_index_i (qp_i),
    .read_data_o  (settings_o)
  );
endmodule
