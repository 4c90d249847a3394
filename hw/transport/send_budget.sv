// Limits the payload between the requester and the departure stage. A pause stops the requester
// alone, so that it holds up no other priority, and this much still follows it onto the link.
module send_budget
  import engine_pkg::*;
(
  input  logic            clk_i,
  input  logic            rst_ni,
  input  logic            enters_i,
  input  payload_length_t entering_i,
  input  logic            leaves_i,
  input  payload_length_t leaving_i,
  output logic            has_room_o
);
  // What the gather has room for, so the limit costs no speed.
  localparam logic [15:0] BudgetBytes = 16'd24576;

  logic [15:0] bytes_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) bytes_q <= '0;
    else bytes_q <= bytes_q + (enters_i ? 16'(entering_i) : '0) - (leaves_i ? 16'(leaving_i) : '0);
    has_room_o <= bytes_q < BudgetBytes;
  end
endmodule
