// The shell's reset handshake for a user module. The shell does not reset the bridge or the MAC
// with it, so this writes the engine's `reset` register, which is safe under traffic, and then
// polls until the engine is ready. Every output depends on state alone.
module user_reset
  import abi_pkg::*;
  import shell_pkg::*;
(
  input  logic clk_i,
  input  logic rst_ni,
  input  logic request_ni,  // One cycle is enough.
  output logic done_o,

  output logic            access_valid_o,
  input  logic            access_ready_i,
  output access_t         access_o,
  input  logic            answered_i,
  /* verilator lint_off UNUSEDSIGNAL */
  input  command_status_t answer_i
  /* verilator lint_on UNUSEDSIGNAL */
);
  logic write_due_q, asking_q;

  assign access_valid_o = !done_o && !asking_q;
  assign access_o = '{
          writes: write_due_q,
          address: write_due_q ? 20'(RegReset) : 20'(RegCommandStatus),
          data: 32'd1
      };

  always_ff @(posedge clk_i) begin
    if (access_valid_o && access_ready_i) begin
      write_due_q <= 1'b0;
      asking_q    <= !write_due_q;
    end
    if (answered_i) begin
      asking_q <= 1'b0;
      done_o   <= !answer_i.busy && !write_due_q;
    end
    if (!request_ni) begin
      write_due_q <= 1'b1;
      done_o      <= 1'b0;
    end
    if (!rst_ni) {write_due_q, asking_q, done_o} <= '0;
  end
endmodule
