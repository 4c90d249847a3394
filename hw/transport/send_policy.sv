// Decides what the requester does next with a descriptor. Combinational.
module send_policy
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import transmit_pkg::*;
  import transport_pkg::*;
(
  input  work_t        work_i,
  input  qp_state_e    state_i,
  input  read_count_t  max_reads_i,
  input  cursor_t      cursor_i,
  input  oldest_t      oldest_i,
  input  mark_t        mark_i,
  input  logic         drain_owed_i,
  input  logic         turn_over_i,
  input  logic         may_wait_i,  // It holds nobody up by waiting where it is.
  input  logic         reads_spent_i,
  output send_action_e action_o,
  output logic         is_new_o,    // The descriptor has never been begun.
  output obstacles_t   obstacles_o
);
  logic responds, runs, jumps, beyond_end, is_settled, is_for_group, edits_key;
  read_count_t reads_in_flight;
  record_t record;
  path_t path;

  logic unused;
  assign unused = ^{work_i, oldest_i, cursor_i, record, path};

  assign record   = work_i.record;
  assign responds = work_i.side.responder;
  // The error state ends responses, unless the responder's own NAK has to follow them.
  assign runs     = side_runs(state_i, responds)
      && !(responds && state_i == QpStateError && !mark_i.refusing);
  assign edits_key = record.is_edit && work_i.opcode != WorkOpcodeWait;
  assign is_new_o = !index_before(cursor_i.index, cursor_i.begun);

  // The low bit of a MAC address's first byte marks a group.
  assign path         = work_i.body;
  assign is_for_group = work_i.format.service == ServiceDatagram && path.mac[40];

  always_comb begin
    // The cursor is also moved forward when an acknowledgement overtakes it, because the host may
    // by then have reused the descriptor.
    if (responds) jumps = index_before(cursor_i.index, mark_i.count);
    else if (oldest_i.failed) jumps = !cursor_i.flushing;
    else begin
      jumps = oldest_i.rewind_epoch != cursor_i.rewind_epoch
          || seq_before(cursor_i.psn, oldest_i.psn);
    end

    beyond_end      = cursor_i.packet > record.last_packet;
    reads_in_flight = cursor_i.reads - read_count_t'(mark_i.count);
    is_settled      = reads_in_flight == '0 && cursor_i.psn == oldest_i.psn;
    // Nothing before a bind or an invalidation is ever resent, so neither has to be undone.
    obstacles_o = '{
        fence: edits_key ? !is_settled : work_i.fence && reads_in_flight != '0,
        read_limit: record.is_read && reads_in_flight >= max_reads_i,
        window_end: cursor_i.packet == '0
            && (cursor_i.psn - oldest_i.message_psn + seq_t'(record.last_packet)) >> 23 != '0
    };

    if (work_i.marker) action_o = DoMarker;
    else if (!runs || work_i.fetch_epoch != cursor_i.fetch_epoch) action_o = DoDiscard;
    else if (jumps) action_o = DoJump;
    else if (!responds && oldest_i.hold) action_o = DoPark;
    else if (work_i.index != cursor_i.index || turn_over_i) action_o = DoSeek;
    else if (state_i == QpStateDraining && !responds && is_new_o && !cursor_i.flushing)
      action_o = drain_owed_i && is_settled ? DoAnnounce : DoPark;
    else if (!work_i.present) action_o = DoDiscard;
    else if (cursor_i.flushing) action_o = record.is_pad && !record.malformed ? DoSkip : DoFlush;
    else if (record.malformed) action_o = DoRefuse;
    else if (responds) action_o = beyond_end ? DoSkip : record.is_pad ? DoPass : DoSend;
    else if (record.is_pad) action_o = DoSkip;
    else if (beyond_end || (record.is_read && max_reads_i == '0)) action_o = DoRefuse;
    else if (obstacles_o != '0) action_o = may_wait_i ? DoWait : DoPark;
    else if (record.is_edit) action_o = edits_key && is_new_o ? DoEdit : DoPass;
    else if (record.is_read && reads_spent_i) action_o = DoSeek;
    else action_o = is_for_group && !cursor_i.echoed ? DoEcho : DoSend;
  end
endmodule
