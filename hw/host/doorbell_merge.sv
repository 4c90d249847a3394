// Lets the doorbells that are rung on the NIC take turns with the host's, on their way to the
// transport or the completion queues. The host's pass in no time, and the others in one cycle.
// Each ready depends combinationally on the readies behind it.
module doorbell_merge
  import abi_pkg::*;
  import engine_pkg::*;
(
  input logic clk_i,
  input logic rst_ni,

  input  logic      host_valid_i,
  output logic      host_ready_o,
  input  logic      host_cq_valid_i,
  output logic      host_cq_ready_o,
  input  doorbell_t host_i,

  input  logic      nic_doorbell_valid_i,
  output logic      nic_doorbell_ready_o,
  input  doorbell_t nic_doorbell_i,

  output logic      doorbell_valid_o,
  input  logic      doorbell_ready_i,
  output logic      cq_doorbell_valid_o,
  input  logic      cq_doorbell_ready_i,
  output doorbell_t doorbell_o
);
  logic nic_turn_q, for_cq_q, taken;

  assign doorbell_valid_o    = nic_turn_q ? !for_cq_q : host_valid_i;
  assign cq_doorbell_valid_o = nic_turn_q ? for_cq_q : host_cq_valid_i;
  assign doorbell_o          = nic_turn_q ? nic_doorbell_i : host_i;
  assign taken = (doorbell_valid_o && doorbell_ready_i)
      || (cq_doorbell_valid_o && cq_doorbell_ready_i);

  assign host_ready_o         = doorbell_ready_i && !nic_turn_q;
  assign host_cq_ready_o      = cq_doorbell_ready_i && !nic_turn_q;
  assign nic_doorbell_ready_o = taken && nic_turn_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) nic_turn_q <= 1'b0;
    else if (taken || !(doorbell_valid_o || cq_doorbell_valid_o)) begin
      nic_turn_q <= nic_doorbell_valid_i && !nic_turn_q;
      for_cq_q   <= is_for_cq(nic_doorbell_i.kind);
    end
  end
endmodule
