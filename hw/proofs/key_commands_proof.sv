// key_commands, with key_rules, broadcasts only entries that the host or a QP asked for and was
// entitled to, and keeps a region as it is while a window is bound to it.
// Each asker asks anything at any time once the table is clear, and stays until it is answered.
module key_commands_proof
  import abi_pkg::*;
  import engine_pkg::*;
  import key_spec_pkg::*;
#(
  parameter int unsigned NumKeys = 2
) (
  input logic                       clk_i,
  input logic                       commands_i,
  input logic                       creates_i,
  input key_config_t                config_i,
  input logic      [KeyEditors-1:0] edits_i,
  input key_edit_t [KeyEditors-1:0] edit_i
);
  localparam int unsigned Bits = $clog2(NumKeys);
  typedef logic [Bits-1:0] index_t;

  // ---- The askers ----

  logic [KeyEditors-1:0] editing_q, edit_done;
  key_edit_t [KeyEditors-1:0] edit_q;
  key_config_t config_q;
  command_result_e answer;
  key_update_t update;
  logic rst_ni, usable, commanding_q, creates_q, answer_valid, edit_ok, busy;

  always_ff @(posedge clk_i) begin
    if (!commanding_q || answer_valid) begin
      {commanding_q, creates_q, config_q} <= {commands_i, creates_i, config_i};
    end
    for (int i = 0; i < KeyEditors; i++) begin
      if (!editing_q[i] || edit_done[i]) {editing_q[i], edit_q[i]} <= {edits_i[i], edit_i[i]};
    end
    if (!usable) {commanding_q, editing_q} <= '0;
  end

  clearing #(.Cycles(NumKeys)) u_clearing (.clk_i, .rst_no(rst_ni), .usable_o(usable));

  key_commands #(.NumKeys(NumKeys)) u_dut (
    .clk_i,
    .rst_ni,
    .create_i      (commanding_q && creates_q),
    .destroy_i     (commanding_q && !creates_q),
    .config_i      (config_q),
    .answer_valid_o(answer_valid),
    .answer_o      (answer),
    .edit_valid_i  (editing_q),
    .edit_i        (edit_q),
    .edit_done_o   (edit_done),
    .edit_ok_o     (edit_ok),
    .key_update_o  (update),
    /* verilator lint_off PINCONNECTEMPTY */
    .counts_o      (),
    /* verilator lint_on PINCONNECTEMPTY */
    .busy_o        (busy)
  );

  // ---- The request being served ----

  typedef enum logic [2:0] {
    Idle,
    Find,
    JudgeKey,
    JudgeRegion,
    HoldRegion,
    ReleaseRegion,
    Store,
    Answer
  } phase_e;

  phase_e phase;
  logic [KeyEditors:0] served;
  key_edit_t edit;
  key_index_t index, region_index;
  logic edits, binds, granted;

  assign phase        = phase_e'(u_dut.phase_q);
  assign served       = (KeyEditors + 1)'(1) << u_dut.asker_q;
  assign edits        = !served[KeyEditors];
  assign edit         = u_dut.edit_q;
  assign binds        = edits && edit.kind == EditBind && edit.binding.length != '0;
  assign index        = index_of(edits ? edit.key : config_q.key);
  assign region_index = index_of(edit.binding.region_key);
  assign granted      = edits ? edit_ok : answer == CommandResultOk;

  // ---- The table, as the updates so far have made it ----

  typedef struct packed {
    logic       exists;
    logic       bindable;
    index_t     region;  // Of a bound window.
    key_entry_t entry;
  } key_t;

  key_t [NumKeys-1:0] keys_q;
  key_update_t sent_q;
  /* verilator lint_off UNUSEDSIGNAL */
  key_t key, region;
  /* verilator lint_on UNUSEDSIGNAL */
  logic updated_q;

  function automatic logic [Bits:0] windows_of(index_t region_key);
    logic [Bits:0] count = '0;
    for (int i = 0; i < NumKeys; i++) begin
      count += (Bits + 1)'(is_bound(keys_q[i].entry) && keys_q[i].region == region_key);
    end
    return count;
  endfunction

  always_comb begin
    key    = keys_q[0];
    region = keys_q[0];
    for (int i = 1; i < NumKeys; i++) begin
      if (index_t'(index) == index_t'(i)) key = keys_q[i];
      if (index_t'(region_index) == index_t'(i)) region = keys_q[i];
    end
  end

  always_ff @(posedge clk_i) begin
    sent_q    <= update;
    updated_q <= sent_q.valid;
    for (int i = 0; i < NumKeys; i++) begin
      if (sent_q.valid && 32'(sent_q.index) == i) begin
        keys_q[i] <= '{
            exists: edits || creates_q,
            bindable: !edits && is_region(sent_q.entry) && config_q.bindable,
            region: index_t'(region_index),
            entry: sent_q.entry
        };
      end
      if (!rst_ni) {keys_q[i].exists, keys_q[i].bindable, keys_q[i].entry.valid} <= '0;
    end
    if (!rst_ni) sent_q.valid <= 1'b0;
  end

  // ---- What is promised ----

  always_comb begin
    if (rst_ni) begin
      if (busy) ServesWhoAsks_A : assert ((served & {commanding_q, editing_q}) != '0);
      if (busy && edits) ServesWhatWasAsked_A : assert (edit == edit_q[32'(u_dut.asker_q)]);
      AnswersInTheEighthCycle_A : assert ({answer_valid, edit_done}
                                          == (phase == Answer ? served : '0));
      UpdatesOnceIfItGrants_A : assert (update.valid == (phase == ReleaseRegion && granted));
      if (phase == Answer) KeepsItsAnswer_A : assert (granted == updated_q);
    end

    if (rst_ni && update.valid) begin
      UpdatesTheKeyNamed_A : assert (update.index == index && 32'(index) < NumKeys);
      KeepsARegionWithWindows_A : assert (windows_of(index_t'(index)) == '0);

      if (edits) begin
        EditsOnlyWindowsOfItsDomain_A : assert (key.exists && key.entry.kind != KeyKindRegion
                                                && key.entry.domain == edit.domain);
        KeepsKindAndDomain_A : assert (update.entry.kind == key.entry.kind
                                       && update.entry.domain == key.entry.domain);
        if (binds) begin
          BindsInsideARegion_A : assert (32'(region_index) < NumKeys && region.bindable
                                         && admits_bind(region.entry, edit));
          BindsWhatWasAsked_A : assert (describes_window(update.entry, edit, region.entry));
        end else Unbinds_A : assert (!update.entry.valid);
        if (edit.kind != EditBind) begin
          InvalidatesByItsKey_A : assert (key.entry.tag == key_tag_t'(edit.key));
          if (edit.kind != EditInvalidate) OnlyForItsPeer_A : assert (key.entry.qpn == edit.qpn);
        end
      end else if (creates_q) begin
        CreatesOnlyWhatIsFree_A : assert (!key.exists);
        if (config_q.kind == KeyKindRegion) begin
          CreatesWhatWasAsked_A : assert (describes_region(update.entry, config_q));
        end else begin
          CreatesAnUnboundWindow_A : assert (!update.entry.valid
                                             && update.entry.kind == config_q.kind
                                             && update.entry.domain == config_q.domain);
        end
      end else begin
        Destroys_A : assert (!update.entry.valid);
        if (is_region(key.entry)) begin
          DestroysARegionByItsKey_A : assert (key.entry.tag == key_tag_t'(config_q.key));
        end
      end

      BindsFromZero_C : cover (binds && edit.binding.zero_based);
      BindsAgain_C : cover (binds && key.entry.valid);
      Invalidates_C : cover (edits && edit.kind == EditInvalidateForPeer);
      DestroysARegion_C : cover (!edits && !creates_q && is_region(key.entry));
    end
    if (rst_ni) RefusesToDestroy_C : cover (answer_valid && answer == CommandResultBusy);
  end

  // ---- The RAMs and the registers agree with the table ----

  logic [Bits+1:0] slots[NumKeys];
  logic judged, holds, releases;

  assign judged   = phase inside {[JudgeRegion : Store]};
  assign holds    = phase inside {ReleaseRegion, Store} && granted && binds;
  assign releases = phase == Store && granted && is_bound(key.entry);

  always_comb begin
    if (rst_ni) begin
      Sweep_L : assert (32'(u_dut.u_slots.sweep_q) == 32'(u_clearing.cleared_q));
      Sent_L : assert (sent_q.valid == (phase == Store && granted));
      if (!usable) Waits_L : assert (!busy && !commanding_q && editing_q == '0);
      if (phase >= JudgeKey) Index_L : assert (u_dut.key_index_q == index);
      if (phase == JudgeKey) begin
        Found_L : assert (u_dut.in_table_q == (32'(index) < NumKeys)
                          && u_dut.slot == slots[index_t'(index)]
                          && (!key.exists || u_dut.entry == key.entry));
      end
      if (phase inside {JudgeRegion, HoldRegion}) begin
        Region_L : assert (u_dut.slot == slots[index_t'(region_index)]);
      end
      if (judged) Judged_L : assert (edit_ok == granted && u_dut.binds == binds);
      if (judged && granted) begin
        Unbinds_L : assert (u_dut.unbinds == is_bound(key.entry)
                            && (!u_dut.unbinds || u_dut.old_region_q == key.region));
      end
    end
  end

  for (genvar i = 0; i < NumKeys; i++) begin : g_key
    key_t known;
    key_entry_t stored;
    index_t link, windows;
    logic exists, bindable, is_changing;

    assign known = keys_q[i];
    assign slots[i] = u_dut.u_slots.u_ram.entries[i];
    assign stored = u_dut.u_entries.entries[i];
    assign {exists, bindable, link} = slots[i];
    assign is_changing = sent_q.valid && 32'(sent_q.index) == i;
    assign windows = index_t'(windows_of(index_t'(i))) + index_t'(holds && 32'(region_index) == i)
        - index_t'(releases && 32'(key.region) == i);

    always_comb begin
      if (rst_ni) begin
        if (is_bound(known.entry)) WindowHasItsRegion_A : assert (keys_q[known.region].bindable);

        if (!usable) Empty_L : assert (!known.exists);
        if (i < 32'(u_clearing.cleared_q)) Exists_L : assert (exists == known.exists);
        if (known.bindable) Bindable_L : assert (is_region(known.entry));
        if (known.exists) begin
          Slot_L : assert (bindable == known.bindable
                           && (known.entry.valid || known.entry.kind != KeyKindRegion));
          if (!is_changing) Entry_L : assert (stored == known.entry);
        end else Free_L : assert (!known.entry.valid);
        if (is_bound(known.entry)) Link_L : assert (link == known.region);
        if (is_region(known.entry)) Windows_L : assert (link == windows);
      end
    end
  end
endmodule
