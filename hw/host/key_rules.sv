// Judges a key command or an edit, and works out the key's new entry. It is shown the key in one
// cycle, and the region that a bind names in the next. Every output is a register.
module key_rules
  import abi_pkg::*;
  import engine_pkg::*;
(
  input  logic clk_i,
  input  logic is_edit_i,
  input  logic creates_i,  // Which of the two commands it is otherwise.
  // Finding the keys by their indices is the caller's business.
  /* verilator lint_off UNUSEDSIGNAL */
  input  key_config_t config_i,
  input  key_edit_t   edit_i,

  input  logic       shows_key_i,
  input  logic       shows_region_i,
  input  logic       in_table_i,
  input  logic       exists_i,  // Nothing below means anything without it.
  input  logic       bindable_i,
  input  logic       has_windows_i,
  input  key_entry_t entry_i,
  /* verilator lint_on UNUSEDSIGNAL */

  output logic            allowed_o,
  output command_result_e answer_o,  // To a command.
  output logic            binds_o,   // The key becomes a bound window.
  output logic            unbinds_o, // It was one.
  output key_entry_t      entry_o
);
  typedef logic [KeyTagBits-1:0] tag_t;

  logic [64:0] limit_q;  // Of a bind. The extra bit keeps it from wrapping into the region.

  function automatic command_result_e judge_create();
    logic wraps = config_i.length > ~config_i.start || config_i.length > ~config_i.device_address;
    logic is_window = config_i.kind inside {KeyKindWindow1, KeyKindWindow2};
    if (!in_table_i) return CommandResultOutOfRange;
    if (!is_window && (config_i.kind != KeyKindRegion || wraps)) return CommandResultOutOfRange;
    return exists_i ? CommandResultExists : CommandResultOk;
  endfunction

  function automatic command_result_e judge_destroy();
    if (!in_table_i) return CommandResultOutOfRange;
    if (!exists_i) return CommandResultNotFound;
    if (entry_i.kind != KeyKindRegion) return CommandResultOk;
    if (entry_i.tag != tag_t'(config_i.key)) return CommandResultNotFound;
    return has_windows_i ? CommandResultBusy : CommandResultOk;
  endfunction

  function automatic logic window_allows();
    logic is_type_2 = entry_i.kind == KeyKindWindow2;
    logic is_named = is_type_2 && entry_i.valid && entry_i.tag == tag_t'(edit_i.key);
    if (!exists_i || entry_i.domain != edit_i.domain) return 1'b0;
    case (edit_i.kind)
      EditBind: begin
        if (is_type_2) return !entry_i.valid && edit_i.binding.length != '0;
        return entry_i.kind == KeyKindWindow1 && !edit_i.binding.zero_based;
      end
      EditInvalidate:        return is_named;
      EditInvalidateForPeer: return is_named && entry_i.qpn == edit_i.qpn;
      default:               return 1'b0;
    endcase
  endfunction

  function automatic logic region_allows();
    logic writes = edit_i.binding.remote_write || edit_i.binding.remote_atomic;
    return exists_i && bindable_i && entry_i.tag == tag_t'(edit_i.binding.region_key)
        && entry_i.domain == edit_i.domain && (entry_i.local_write || !writes)
        && edit_i.address >= entry_i.start && limit_q <= {1'b0, entry_i.limit};
  endfunction

  always_ff @(posedge clk_i) begin
    if (shows_key_i) unbinds_o <= exists_i && entry_i.valid && entry_i.kind != KeyKindRegion;

    if (shows_key_i && !is_edit_i) begin
      automatic command_result_e answer = creates_i ? judge_create() : judge_destroy();
      answer_o  <= answer;
      allowed_o <= answer == CommandResultOk;
      binds_o   <= 1'b0;
      entry_o <= '{
          valid: creates_i && config_i.kind == KeyKindRegion,
          kind: config_i.kind,
          tag: tag_t'(config_i.key),
          domain: config_i.domain,
          qpn: '0,
          local_write: config_i.local_write,
          remote_write: config_i.remote_write,
          remote_read: config_i.remote_read,
          remote_atomic: config_i.remote_atomic,
          start: config_i.start,
          limit: config_i.start + config_i.length,
          shift: config_i.device_address - config_i.start
      };
    end

    if (shows_key_i && is_edit_i) begin
      automatic logic binds = edit_i.kind == EditBind && edit_i.binding.length != '0;
      automatic logic [64:0] limit = 65'(edit_i.address) + 65'(edit_i.binding.length);
      allowed_o <= window_allows();
      binds_o   <= binds;
      limit_q   <= limit;
      entry_o <= '{
          valid: binds,
          kind: entry_i.kind,
          tag: tag_t'(edit_i.key),
          domain: edit_i.domain,
          qpn: edit_i.qpn,
          local_write: 1'b0,
          remote_write: edit_i.binding.remote_write,
          remote_read: edit_i.binding.remote_read,
          remote_atomic: edit_i.binding.remote_atomic,
          start: edit_i.binding.zero_based ? '0 : edit_i.address,
          limit: edit_i.binding.zero_based ? edit_i.binding.length : limit[63:0],
          shift: edit_i.binding.zero_based ? edit_i.address : '0
      };
    end

    if (shows_region_i && binds_o) begin
      allowed_o     <= allowed_o && region_allows();
      entry_o.shift <= entry_o.shift + entry_i.shift;
    end
  end
endmodule
