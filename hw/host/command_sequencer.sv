// Runs one command at a time: hands it to the block that owns its object, and then drains the
// engine if the command took something away. Every output depends on state alone,
// and status_o on resetting_i.
module command_sequencer
  import abi_pkg::*;
  import engine_pkg::*;
#(
  parameter int unsigned ClearCycles = 2  // That the tables need after reset.
) (
  input  logic            clk_i,
  input  logic            rst_ni,
  input  logic            resetting_i,
  input  logic            start_i,
  input  logic [31:0]     code_i,
  input  qp_state_e       wanted_state_i,
  output command_status_t status_o,

  output command_e command_o,
  output logic     running_o,  // Until the answer.
  output logic     qp_command_valid_o,

  input  logic            key_answer_valid_i,
  input  command_result_e key_answer_i,
  input  logic            cq_answer_valid_i,
  input  command_result_e cq_answer_i,
  input  logic            qp_answer_valid_i,
  input  qp_answer_t      qp_answer_i,

  output logic drain_o,
  input  logic drained_i
);
  typedef enum logic [2:0] {
    Clearing,
    Idle,
    Running,
    Answered,
    Draining
  } phase_e;

  phase_e          phase_q;
  command_result_e result_q;
  qp_state_e       qp_state_q;
  logic            used_q;
  logic [$clog2(ClearCycles)-1:0] cleared_q;

  function automatic logic is_for_qp(logic [31:0] code);
    return code inside {32'(CommandCreateQp), 32'(CommandModifyQp), 32'(CommandQueryQp),
                        32'(CommandDestroyQp), 32'(CommandInspectQp)};
  endfunction

  function automatic logic is_known(logic [31:0] code);
    return is_for_qp(code) || code inside {32'(CommandCreateKey), 32'(CommandDestroyKey),
                                           32'(CommandCreateCq), 32'(CommandDestroyCq),
                                           32'(CommandMoveCq), 32'(CommandSetAddress),
                                           32'(CommandSetMember), 32'(CommandInspectCq),
                                           32'(CommandSetRule)};
  endfunction

  function automatic logic drains();
    return command_o inside {CommandDestroyKey, CommandDestroyCq, CommandMoveCq, CommandDestroyQp}
        || (command_o == CommandModifyQp && wanted_state_i == QpStateReset);
  endfunction

  assign running_o = phase_q == Running;
  assign status_o  = '{
          busy: phase_q != Idle || resetting_i,
          used: used_q,
          result: result_q,
          qp_state: qp_state_q,
          default: '0
      };

  always_ff @(posedge clk_i) begin
    qp_command_valid_o <= 1'b0;
    drain_o            <= 1'b0;
    if (!rst_ni) begin
      phase_q    <= Clearing;
      cleared_q  <= '0;
      result_q   <= CommandResultOk;
      qp_state_q <= QpStateFree;
      used_q     <= 1'b0;
    end else begin
      case (phase_q)
        Clearing: begin
          cleared_q <= cleared_q + 1'b1;
          if (32'(cleared_q) == ClearCycles - 1) phase_q <= Idle;
        end
        Idle: begin
          if (start_i) begin
            if (is_known(code_i)) phase_q <= Running;
            else result_q <= CommandResultUnknownCommand;
            used_q             <= 1'b1;
            command_o          <= command_e'(code_i);
            qp_command_valid_o <= is_for_qp(code_i);
          end
        end
        Running: begin
          if (key_answer_valid_i) result_q <= key_answer_i;
          if (cq_answer_valid_i) result_q <= cq_answer_i;
          if (qp_answer_valid_i) begin
            result_q   <= qp_answer_i.result;
            qp_state_q <= qp_answer_i.state;
          end
          if (key_answer_valid_i || cq_answer_valid_i || qp_answer_valid_i) phase_q <= Answered;
          // These take one cycle, and cannot fail.
          if (command_o inside {CommandSetAddress, CommandSetMember, CommandSetRule}) begin
            result_q <= CommandResultOk;
            phase_q  <= Answered;
          end
        end
        Answered: begin
          drain_o <= result_q == CommandResultOk && drains();
          phase_q <= result_q == CommandResultOk && drains() ? Draining : Idle;
        end
        default: if (drained_i) phase_q <= Idle;
      endcase
    end
  end
endmodule
