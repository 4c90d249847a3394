// Keeps a wait descriptor, and so the packets behind it, from the departure stage until its time.
module time_gate (
  input  logic        clk_i,
  input  logic [31:0] time_ns_i,
  input  logic        is_wait_i,  // Of the packet that is next.
  input  logic [31:0] opens_ns_i,
  input  logic        taken_i,
  output logic        is_open_o
);
  // Less than the quickest way from here to the MAC, so that no frame is early.
  localparam int unsigned LeadNs = 16;
  // A wait comes here no earlier than this. One that seems to is so late that its time has wrapped.
  localparam int unsigned LongestNs = 4096;

  logic is_due_q;

  assign is_open_o = !is_wait_i || is_due_q;

  always_ff @(posedge clk_i) begin
    is_due_q <= is_wait_i && !taken_i && opens_ns_i - time_ns_i - (LeadNs + 1) >= LongestNs;
  end
endmodule
