// A register stage for the bench library's own test. It adds Step to each serial number, and
// misbehaves on request: a Forbidden item fails an assertion, and a Fickle one changes while stalled.
module specimen
  import specimen_pkg::*;
#(
  parameter int Step = 1
) (
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic        in_valid_i,
  output logic        in_ready_o,
  input  item_t       in_i,
  output logic        out_valid_o,
  input  logic        out_ready_i,
  output item_t       out_o,

  // Two unstallable streams side by side, each with a payload of two ports, wired straight through.
  input  logic [1:0]      lane_valid_i,
  input  logic [1:0][2:0] lane_high_i,
  input  logic [1:0][3:0] lane_low_i,
  output logic [1:0]      lane_valid_o,
  output logic [1:0][6:0] lane_o
);
  assign in_ready_o = !out_valid_o || out_ready_i;

  always_ff @(posedge clk_i) begin
    if (!rst_ni)         out_valid_o <= 1'b0;
    else if (in_ready_o) out_valid_o <= in_valid_i;
  end

  always_ff @(posedge clk_i) begin
    if (in_valid_i && in_ready_o) begin
      out_o               <= in_i;
      out_o.header.serial <= in_i.header.serial + serial_t'(Step);
    end else if (out_o.header.kind == Fickle) begin
      out_o.last <= !out_o.last;
    end
  end

  assign lane_valid_o = lane_valid_i;
  assign lane_o       = {lane_high_i[1], lane_low_i[1], lane_high_i[0], lane_low_i[0]};

  always_ff @(posedge clk_i) begin
    if (rst_ni && in_valid_i) begin
      NotForbidden_A: assert (in_i.header.kind != Forbidden);
    end
  end
endmodule
