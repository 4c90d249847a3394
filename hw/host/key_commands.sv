// Owns the key table. It serves the key commands and the editors in turn, and tells every
// key_check. Each is answered in its eighth cycle, two after the update, whatever else goes on.
// Every output depends on state alone. Usable NumKeys cycles after reset.
module key_commands
  import abi_pkg::*;
  import engine_pkg::*;
#(
  parameter int unsigned NumKeys = 4096
) (
  input  logic clk_i,
  input  logic rst_ni,

  // A command or an edit stays until it is answered.
  input  logic                       create_i,
  input  logic                       destroy_i,
  input  key_config_t                config_i,
  output logic                       answer_valid_o,
  output command_result_e            answer_o,
  input  logic      [KeyEditors-1:0] edit_valid_i,
  input  key_edit_t [KeyEditors-1:0] edit_i,
  output logic      [KeyEditors-1:0] edit_done_o,
  output logic                       edit_ok_o,

  output key_update_t key_update_o,
  output counts_t     counts_o,
  output logic        busy_o
);
  localparam int unsigned Askers = KeyEditors + 1;  // The commands come last.
  localparam int unsigned Bits = $clog2(NumKeys);
  typedef logic [31-KeyTagBits:0] index_t;
  typedef logic [$clog2(Askers)-1:0] asker_t;

  typedef enum logic [2:0] {
    Idle,
    Find,
    JudgeKey,
    JudgeRegion,
    HoldRegion,
    ReleaseRegion,  // The one that the window was bound to, which may be the same.
    Store,
    Answer
  } phase_e;

  // What no key_check needs to know of a key.
  typedef struct packed {
    logic            exists;
    logic            bindable;
    logic [Bits-1:0] link;  // Of a bound window, its region. Of a region, how many are bound to it.
  } slot_t;

  // ---- Whose turn it is ----

  logic [Askers-1:0] asking, answered_q;
  phase_e    phase_q;
  asker_t    next, asker_q;
  key_edit_t edit_q;
  logic start, is_edit, allowed, binds, unbinds, update_q;

  assign asking  = {create_i || destroy_i, edit_valid_i};
  assign start   = phase_q == Idle && asking != '0;
  assign is_edit = 32'(asker_q) < KeyEditors;

  arbiter #(.Inputs(Askers)) u_turn (
    .clk_i,
    .rst_ni,
    .request_i(asking),
    .taken_i  (start),
    .grant_o  (next)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      phase_q    <= Idle;
      update_q   <= 1'b0;
      answered_q <= '0;
    end else if (start || busy_o) begin
      phase_q    <= phase_q == Answer ? Idle : phase_e'(phase_q + 1'b1);
      update_q   <= phase_q == HoldRegion && allowed;
      answered_q <= Askers'(phase_q == Store) << asker_q;
    end
  end

  always_ff @(posedge clk_i) begin
    if (start) begin
      asker_q <= next;
      for (int i = 0; i < KeyEditors; i++) if (32'(next) == i) edit_q <= edit_i[i];
    end
  end

  // ---- The table ----

  index_t key_index_q, region_index, read_index, write_index;
  logic [Bits-1:0] old_region_q;
  slot_t slot, written;
  key_entry_t entry, new_entry;
  logic read, write, in_table_q;

  assign region_index = edit_q.binding.region_key[31:KeyTagBits];
  assign read         = phase_q inside {Find, JudgeKey, HoldRegion};

  always_comb begin
    case (phase_q)
      Find:     read_index = is_edit ? edit_q.key[31:KeyTagBits] : config_i.key[31:KeyTagBits];
      JudgeKey: read_index = region_index;
      default:  read_index = index_t'(old_region_q);
    endcase
  end

  always_comb begin
    write       = 1'b0;
    write_index = key_index_q;
    written     = slot;
    case (phase_q)
      HoldRegion: begin
        write        = allowed && binds;
        write_index  = region_index;
        written.link = slot.link + 1'b1;
      end
      ReleaseRegion: begin
        write        = allowed && unbinds;
        write_index  = index_t'(old_region_q);
        written.link = slot.link - 1'b1;
      end
      Store: begin
        write = allowed;
        written = '{
            exists: is_edit || create_i,
            bindable: !is_edit && config_i.kind == KeyKindRegion && config_i.bindable,
            link: binds ? region_index[Bits-1:0] : '0
        };
      end
      default: ;
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (read) in_table_q <= read_index >> Bits == '0;
    if (phase_q == Find) key_index_q <= read_index;
    if (phase_q == JudgeKey) old_region_q <= slot.link;
  end

  cleared_ram #(.T(slot_t), .Depth(NumKeys), .IndexBits($bits(index_t))) u_slots (
    .clk_i,
    .rst_ni,
    .write_i      (write),
    .write_index_i(write_index),
    .write_data_i (written),
    .read_i       (read),
    .read_index_i (read_index),
    .read_data_o  (slot)
  );

  ram #(.T(key_entry_t), .Depth(NumKeys), .IndexBits($bits(index_t))) u_entries (
    .clk_i,
    .write_i      (update_q),
    .write_index_i(key_index_q),
    .write_data_i (new_entry),
    .read_i       (read),
    .read_index_i (read_index),
    .read_data_o  (entry)
  );

  key_rules u_rules (
    .clk_i,
    .is_edit_i     (is_edit),
    .creates_i     (create_i),
    .config_i,
    .edit_i        (edit_q),
    .shows_key_i   (phase_q == JudgeKey),
    .shows_region_i(phase_q == JudgeRegion),
    .in_table_i    (in_table_q),
    .exists_i      (in_table_q && slot.exists),
    .bindable_i    (slot.bindable),
    .has_windows_i (slot.link != '0),
    .entry_i       (entry),
    .allowed_o     (allowed),
    .answer_o,
    .binds_o       (binds),
    .unbinds_o     (unbinds),
    .entry_o       (new_entry)
  );

  assign {answer_valid_o, edit_done_o} = answered_q;
  assign edit_ok_o    = allowed;
  assign key_update_o = '{valid: update_q, index: key_index_q, entry: new_entry};
  assign busy_o       = phase_q != Idle;
  assign counts_o = '{
          window_binds: edit_done_o != '0 && allowed && edit_q.kind == EditBind,
          window_invalidations: edit_done_o != '0 && allowed && edit_q.kind != EditBind,
          window_faults: edit_done_o != '0 && !allowed,
          default: 1'b0
      };

  always_ff @(posedge clk_i) begin
    if (rst_ni && phase_q == ReleaseRegion && write) begin
      // A window that is bound to its region again counts twice here, which can wrap the count.
      RegionOutlivesWindow_A : assert (slot.exists && slot.bindable
          && slot.link != Bits'(binds && region_index == index_t'(old_region_q)));
    end
  end
endmodule
