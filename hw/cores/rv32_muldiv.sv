// The M extension. A product is done two cycles after valid_i rises, and a quotient or a remainder
// after 34. The inputs stay until taken_i. Every output depends on state alone.
module rv32_muldiv
  import rv32_pkg::*;
(
  input  logic       clk_i,
  input  logic       rst_ni,
  input  logic       valid_i,
  input  logic [2:0] funct3_i,
  input  word_t      a_i,
  input  word_t      b_i,
  output logic       done_o,
  input  logic       taken_i,
  output word_t      result_o
);
  typedef enum logic [2:0] {
    Idle,
    Summing,
    Dividing,
    Signing,
    Done
  } state_e;

  typedef logic signed [33:0] partial_t;

  state_e state_q;
  word_t low_q, high_q, quotient_q, remainder_q, divisor_q;
  partial_t cross_a_q, cross_b_q;
  logic [4:0] step_q;
  logic negates_q;

  assign done_o = state_q == Done;

  function automatic word_t negated_if(logic negative, word_t value);
    return negative ? -value : value;
  endfunction

  function automatic partial_t times(logic signed [16:0] a, logic signed [16:0] b);
    return partial_t'(a) * partial_t'(b);
  endfunction

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      unique case (state_q)
        Idle:
        if (funct3_i[2]) begin
          automatic logic a_negative = a_i[31] && !funct3_i[0];
          automatic logic b_negative = b_i[31] && !funct3_i[0];
          quotient_q  <= negated_if(a_negative, a_i);
          divisor_q   <= negated_if(b_negative, b_i);
          remainder_q <= '0;
          // A division by zero gives all ones, whatever the sign.
          negates_q   <= funct3_i[1] ? a_negative : a_negative != b_negative && b_i != '0;
          step_q      <= '0;
          state_q     <= Dividing;
        end else begin
          // Four products of halves, each of which fits one DSP block.
          automatic logic [16:0] a_high = {a_i[31] && funct3_i[1:0] != 2'b11, a_i[31:16]};
          automatic logic [16:0] b_high = {b_i[31] && !funct3_i[1], b_i[31:16]};
          low_q     <= word_t'(times({1'b0, a_i[15:0]}, {1'b0, b_i[15:0]}));
          cross_a_q <= times(a_high, {1'b0, b_i[15:0]});
          cross_b_q <= times({1'b0, a_i[15:0]}, b_high);
          high_q    <= word_t'(times(a_high, b_high));
          state_q   <= Summing;
        end
        Summing: begin
          automatic logic [47:0] upper = {high_q, low_q[31:16]} + 48'(cross_a_q) + 48'(cross_b_q);
          result_o <= funct3_i[1:0] == '0 ? {upper[15:0], low_q[15:0]} : upper[47:16];
          state_q  <= Done;
        end
        Dividing: begin
          automatic logic [32:0] shifted = {remainder_q, quotient_q[31]};
          automatic logic fits = shifted >= {1'b0, divisor_q};
          remainder_q <= fits ? shifted[31:0] - divisor_q : shifted[31:0];
          quotient_q  <= {quotient_q[30:0], fits};
          step_q      <= step_q + 1'b1;
          if (step_q == '1) state_q <= Signing;
        end
        Signing: begin
          result_o <= negated_if(negates_q, funct3_i[1] ? remainder_q : quotient_q);
          state_q  <= Done;
        end
        default: if (taken_i) state_q <= Idle;
      endcase
    end else state_q <= Idle;
    if (!rst_ni) state_q <= Idle;
  end
endmodule
