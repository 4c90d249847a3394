// What every arbiter promises. Nobody is served twice while another keeps asking, so a request
// waits for at most Inputs - 1 grants.
module turn_checker #(
  parameter int unsigned Inputs = 2
) (
  input logic              clk_i,
  input logic              rst_ni,
  input logic              open_i,  // A grant would be used in this cycle.
  input logic [Inputs-1:0] request_i,
  input logic [Inputs-1:0] served_i
);
  logic [Inputs-1:0][Inputs-1:0] passed_q;  // Who has been served while each has waited.
  logic [Inputs-1:0] waits, passed_again, passed_by_all;

  assign waits = request_i & ~served_i;

  for (genvar i = 0; i < Inputs; i++) begin : g_input
    assign passed_again[i]  = waits[i] && (passed_q[i] & served_i) != '0;
    assign passed_by_all[i] = (passed_q[i] | Inputs'(1) << i) == '1;

    always_ff @(posedge clk_i) passed_q[i] <= rst_ni && waits[i] ? passed_q[i] | served_i : '0;
  end

  always_comb begin
    if (rst_ni) begin
      ServesOnlyWhoAsks_A : assert ((served_i & ~request_i) == '0);
      ServesOneAtATime_A : assert ((served_i & (served_i - 1'b1)) == '0);
      ServesWheneverItCan_A : assert ((served_i != '0) == (open_i && request_i != '0));
      NobodyPassesTwice_A : assert (passed_again == '0);

      WaitsForAllOthers_C : cover ((passed_by_all & served_i) != '0);
    end
  end
endmodule
