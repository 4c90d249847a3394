// Finds the first rule that a frame matches. It takes one cycle, so that a frame never sees two
// states of the table.
module rx_steering
  import abi_pkg::*;
  import engine_pkg::*;
  import roce_pkg::*;
(
  input  logic                      clk_i,
  input  rule_t [SteeringRules-1:0] rules_i,
  input  logic                      valid_i,
  input  logic [47:0]               mac_i,
  input  logic                      for_port_i,  // Or for a group.
  input  logic [15:0]               ethertype_i,
  input  logic                      has_udp_port_i,
  input  logic [15:0]               udp_port_i,
  output logic                      steered_o,
  output qpn_t                      qpn_o
);
  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      logic [SteeringRules-1:0] matched, first;
      qpn_t qpn;

      matched = '0;
      for (int i = 0; i < SteeringRules; i++) begin
        if (rules_i[i].valid) begin
          matched[i] = (rules_i[i].by_mac ? rules_i[i].mac == mac_i : for_port_i) &&
              (!rules_i[i].by_ethertype || rules_i[i].ethertype == ethertype_i) &&
              (!rules_i[i].by_udp_port || (has_udp_port_i && rules_i[i].udp_port == udp_port_i));
        end
      end
      qpn = '0;
      for (int i = 0; i < SteeringRules; i++) begin
        first[i] = matched[i] && (matched & ~({SteeringRules{1'b1}} << i)) == '0;
        if (first[i]) qpn |= rules_i[i].qpn;
      end
      steered_o <= matched != '0;
      qpn_o     <= qpn;
    end
  end
endmodule
