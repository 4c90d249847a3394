// The port's IP addresses. They are registers, as each frame is compared with all of them.
// A change shows in the next cycle.
module address_table
  import abi_pkg::*;
  import engine_pkg::*;
(
  input  logic                                clk_i,
  input  logic                                rst_ni,
  input  logic                                set_i,
  /* verilator lint_off UNUSEDSIGNAL */
  input  address_config_t                     config_i,
  /* verilator lint_on UNUSEDSIGNAL */
  output local_address_t [LocalAddresses-1:0] locals_o
);
  localparam logic [95:0] Ipv4Prefix = 96'hffff;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) locals_o <= '0;
    else if (set_i) begin
      automatic ip_t ip = {config_i.ip_high, config_i.ip_low};
      for (int i = 0; i < LocalAddresses; i++) begin
        if (32'(config_i.index) == i) begin
          locals_o[i] <= '{
              valid: config_i.valid,
              is_ipv6: ip[127:32] != Ipv4Prefix,
              vlan: config_i.vlan,
              ip: ip
          };
        end
      end
    end
  end
endmodule
