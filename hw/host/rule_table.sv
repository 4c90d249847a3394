// The rules that steer frames to raw QPs. They are registers, as each frame is compared with all of
// them. A change shows in the next cycle.
module rule_table
  import abi_pkg::*;
  import engine_pkg::*;
(
  input  logic                      clk_i,
  input  logic                      rst_ni,
  input  logic                      set_i,
  /* verilator lint_off UNUSEDSIGNAL */
  input  rule_config_t              config_i,
  /* verilator lint_on UNUSEDSIGNAL */
  output rule_t [SteeringRules-1:0] rules_o
);
  always_ff @(posedge clk_i) begin
    if (!rst_ni) rules_o <= '0;
    else if (set_i) begin
      for (int i = 0; i < SteeringRules; i++) begin
        if (32'(config_i.place) == i) begin
          rules_o[i] <= '{
              valid: config_i.valid,
              by_mac: config_i.by_mac,
              by_ethertype: config_i.by_ethertype,
              by_udp_port: config_i.by_udp_port,
              mac: config_i.mac,
              ethertype: config_i.ethertype,
              udp_port: config_i.udp_port,
              qpn: config_i.qpn
          };
        end
      end
    end
  end
endmodule
