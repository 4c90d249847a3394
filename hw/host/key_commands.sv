// Creates and destroys memory keys, and tells every key_check. A command is answered in its second
// cycle, and the update follows one later. Usable NumKeys cycles after reset.
module key_commands
  import abi_pkg::*;
  import engine_pkg::*;
#(
  parameter int unsigned NumKeys = 4096
) (
  input  logic            clk_i,
  input  logic            rst_ni,
  input  logic            create_i,  // A command stays until it is answered.
  input  logic            destroy_i,
  /* verilator lint_off UNUSEDSIGNAL */
  input  key_config_t     config_i,
  /* verilator lint_on UNUSEDSIGNAL */
  output logic            answer_valid_o,
  output command_result_e answer_o,
  output key_update_t     key_update_o
);
  typedef struct packed {
    logic                  valid;
    logic [KeyTagBits-1:0] tag;
  } slot_t;

  logic [31-KeyTagBits:0] index;
  logic [KeyTagBits-1:0]  tag;
  slot_t slot;
  logic look_up, wraps_q, commit;

  assign {index, tag} = config_i.key;
  assign look_up      = (create_i || destroy_i) && !answer_valid_o;
  assign commit       = answer_valid_o && answer_o == CommandResultOk;

  cleared_ram #(.T(slot_t), .Depth(NumKeys), .IndexBits($bits(index))) u_slots (
    .clk_i,
    .rst_ni,
    .write_i      (commit),
    .write_index_i(key_update_o.index),
    .write_data_i ('{valid: create_i, tag: tag}),
    .read_i       (look_up),
    .read_index_i (index),
    .read_data_o  (slot)
  );

  always_comb begin
    if (32'(index) >= NumKeys || (create_i && wraps_q)) answer_o = CommandResultOutOfRange;
    else if (create_i) answer_o = slot.valid ? CommandResultExists : CommandResultOk;
    else answer_o = slot.valid && slot.tag == tag ? CommandResultOk : CommandResultNotFound;
  end

  always_ff @(posedge clk_i) begin
    answer_valid_o     <= rst_ni && look_up;
    key_update_o.valid <= rst_ni && commit;
    if (look_up) begin
      automatic logic [64:0] limit = 65'(config_i.start) + 65'(config_i.length);
      wraps_q <= limit[64] || config_i.length > ~config_i.device_address;
      key_update_o.index <= index;
      key_update_o.entry <= '{
          valid: create_i,
          tag: tag,
          domain: config_i.domain,
          local_write: config_i.local_write,
          remote_write: config_i.remote_write,
          remote_read: config_i.remote_read,
          start: config_i.start,
          limit: limit[63:0],
          shift: config_i.device_address - config_i.start
      };
    end
  end
endmodule
