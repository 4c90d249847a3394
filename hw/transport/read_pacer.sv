// Keeps the READs of all QPs together from asking for responses faster than the link brings them
// or the completer takes them. A request is far shorter than its response, so the NIC could
// otherwise overflow its own receive buffer. It counts time and not responses, so a dead peer
// holds nothing back. A charge shows two cycles later.
module read_pacer
  import descriptor_pkg::*;
(
  input  logic    clk_i,
  input  logic    rst_ni,
  input  logic    charge_i,  // A READ or an atomic is asked for.
  input  record_t record_i,
  output logic    spent_o,
  output logic    busy_o
);
  // Requests may run this many cycles ahead of their responses.
  localparam int unsigned AllowanceLog2 = 10;
  // Twice the completer's time for a response, so that it can catch up after a burst or a miss.
  localparam logic [7:0] LeastCycles = 8'd8;
  // An atomic is slow at the responder instead, whose buffer it would overflow.
  localparam logic [7:0] AtomicCycles = 8'd240;

  logic [AllowanceLog2:0] debt_q;
  logic [7:0] beats, link_cycles, cost_q;

  logic unused;
  assign unused = ^record_i;

  // The link takes 1.28 cycles a beat. Beyond 4 KiB, responses are too slow to pile up.
  assign beats       = record_i.length[31:12] != '0 ? 8'd64 : 8'(record_i.length[11:6]);
  assign link_cycles = beats + (beats >> 2) + 8'd3;

  always_ff @(posedge clk_i) begin
    cost_q <= '0;
    if (charge_i && record_i.is_atomic) cost_q <= AtomicCycles;
    else if (charge_i) begin
      cost_q <= (link_cycles > LeastCycles ? link_cycles : LeastCycles)
          + (record_i.one_piece ? '0 : 8'(record_i.sge_count));
    end
    debt_q <= debt_q + $bits(debt_q)'(cost_q) - $bits(debt_q)'(busy_o);
    if (!rst_ni) begin
      cost_q <= '0;
      debt_q <= '0;
    end
  end

  assign spent_o = debt_q[AllowanceLog2];
  assign busy_o  = debt_q != '0;
endmodule
