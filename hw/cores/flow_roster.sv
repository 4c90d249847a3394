// What the transport has last said of each QP, and a queue of those that have changed.
// Usable NumQps cycles after reset.
module flow_roster
  import abi_pkg::*;
  import congestion_pkg::*;
  import engine_pkg::*;
#(
  parameter int unsigned NumQps = 1024
) (
  input logic         clk_i,
  input logic         rst_ni,
  input flow_change_t change_i,

  output logic changed_valid_o,
  input  logic changed_ready_i,
  output qp_t  changed_qp_o,
  output qp_t  highest_qp_o,  // No later one has ever started.

  input  logic           read_i,
  input  qp_t            read_qp_i,
  output life_t          life_o,      // These two hold from the cycle after a read until the next.
  output flow_settings_t settings_o   // Anything, unless it is alive.
);
  logic [15:0] births_q;
  rate_t       max_rate;

  assign max_rate = change_i.rate == '0 || change_i.rate >= rate_t'(FullRate)
      ? rate_t'(FullRate) : change_i.rate;

  cleared_ram #(.T(life_t), .Depth(NumQps), .IndexBits(QpIndexBits)) u_lives (
    .clk_i,
    .rst_ni,
    .write_i      (change_i.valid && (change_i.starts || change_i.ends)),
    .write_index_i(change_i.qp),
    .write_data_i ('{alive: !change_i.ends, birth: births_q}),
    .read_i,
    .read_index_i (read_qp_i),
    .read_data_o  (life_o)
  );

  ram #(.T(flow_settings_t), .Depth(NumQps), .IndexBits(QpIndexBits), .Forward(1'b1)) u_settings (
    .clk_i,
    .write_i(change_i.valid && !change_i.ends),
    .write_index_i(change_i.qp),
    .write_data_i({
      change_i.qpn, change_i.governed, change_i.slot, change_i.probes, change_i.mtu, max_rate
    }),
    .read_i,
    .read_index_i(read_qp_i),
    .read_data_o(settings_o)
  );

  id_queue #(.Ids(NumQps), .IdBits(QpIndexBits)) u_changed (
    .clk_i,
    .rst_ni,
    .push_i     (change_i.valid),
    .push_id_i  (change_i.qp),
    .out_valid_o(changed_valid_o),
    .out_ready_i(changed_ready_i),
    .out_id_o   (changed_qp_o),
    /* verilator lint_off PINCONNECTEMPTY */
    .several_o  ()
    /* verilator lint_on PINCONNECTEMPTY */
  );

  always_ff @(posedge clk_i) begin
    if (change_i.valid && change_i.starts) begin
      births_q <= births_q + 1'b1;
      if (change_i.qp > highest_qp_o) highest_qp_o <= change_i.qp;
    end
    if (!rst_ni) {births_q, highest_qp_o} <= '0;
  end
endmodule
