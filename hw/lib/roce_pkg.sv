// RoCEv2 as it is on the wire: opcodes, and which headers each of them carries.
package roce_pkg;
  typedef logic [23:0] psn_t;
  typedef logic [23:0] msn_t;
  typedef logic [23:0] qpn_t;

  // As the reliable connection service has them. The other services use some of the same, with
  // their own code in the top three bits.
  typedef enum logic [7:0] {
    OpSendFirst          = 8'h00,
    OpSendMiddle         = 8'h01,
    OpSendLast           = 8'h02,
    OpSendLastImmediate  = 8'h03,
    OpSendOnly           = 8'h04,
    OpSendOnlyImmediate  = 8'h05,
    OpWriteFirst         = 8'h06,
    OpWriteMiddle        = 8'h07,
    OpWriteLast          = 8'h08,
    OpWriteLastImmediate = 8'h09,
    OpWriteOnly          = 8'h0A,
    OpWriteOnlyImmediate = 8'h0B,
    OpReadRequest        = 8'h0C,
    OpReadResponseFirst  = 8'h0D,
    OpReadResponseMiddle = 8'h0E,
    OpReadResponseLast   = 8'h0F,
    OpReadResponseOnly   = 8'h10,
    OpAcknowledge        = 8'h11,
    OpAtomicAcknowledge  = 8'h12,
    OpCompareSwap        = 8'h13,
    OpFetchAdd           = 8'h14,
    OpSendLastInvalidate = 8'h16,
    OpSendOnlyInvalidate = 8'h17,
    // These belong to no service, and keep all their bits.
    OpCnp                = 8'h81,
    OpProbe              = 8'hC0,
    OpProbeReply         = 8'hC1
  } opcode_e;

  localparam logic [2:0] CodeReliable = 3'd0, CodeUnreliable = 3'd1, CodeDatagram = 3'd3;

  typedef enum logic [2:0] {
    AckPositive = 3'd0,
    AckNotReady = 3'd1,
    AckNegative = 3'd3
  } ack_kind_e;

  typedef enum logic [4:0] {
    NakSequence       = 5'd0,
    NakInvalidRequest = 5'd1,
    NakRemoteAccess   = 5'd2,
    NakRemoteOperation = 5'd3
  } nak_code_e;

  // The code is a credit count, a receiver-not-ready timer or a nak_code_e, by kind.
  typedef struct packed {
    ack_kind_e  kind;
    logic [4:0] code;
  } syndrome_t;

  function automatic logic has_reth(opcode_e opcode);
    return opcode inside {OpWriteFirst, OpWriteOnly, OpWriteOnlyImmediate, OpReadRequest};
  endfunction

  function automatic logic has_aeth(opcode_e opcode);
    return opcode inside {OpReadResponseFirst, OpReadResponseLast, OpReadResponseOnly,
                          OpAcknowledge, OpAtomicAcknowledge};
  endfunction

  function automatic logic has_immediate(opcode_e opcode);
    return opcode inside {OpSendLastImmediate, OpSendOnlyImmediate, OpWriteLastImmediate,
                          OpWriteOnlyImmediate};
  endfunction

  function automatic logic has_ieth(opcode_e opcode);
    return opcode inside {OpSendLastInvalidate, OpSendOnlyInvalidate};
  endfunction

  function automatic logic is_signal(opcode_e opcode);
    return opcode inside {OpCnp, OpProbe, OpProbeReply};
  endfunction

  function automatic logic is_atomic(opcode_e opcode);
    return opcode inside {OpCompareSwap, OpFetchAdd};
  endfunction

  function automatic logic is_send(opcode_e opcode);
    return opcode inside {OpSendFirst, OpSendMiddle, OpSendLast, OpSendLastImmediate, OpSendOnly,
                          OpSendOnlyImmediate, OpSendLastInvalidate, OpSendOnlyInvalidate};
  endfunction

  function automatic logic is_write(opcode_e opcode);
    return opcode inside {OpWriteFirst, OpWriteMiddle, OpWriteLast, OpWriteLastImmediate,
                          OpWriteOnly, OpWriteOnlyImmediate};
  endfunction

  function automatic logic is_read_response(opcode_e opcode);
    return opcode inside {OpReadResponseFirst, OpReadResponseMiddle, OpReadResponseLast,
                          OpReadResponseOnly};
  endfunction

  function automatic logic is_response(opcode_e opcode);
    return is_read_response(opcode) || opcode inside {OpAcknowledge, OpAtomicAcknowledge};
  endfunction

  function automatic logic starts_message(opcode_e opcode);
    return !(opcode inside {OpSendMiddle, OpSendLast, OpSendLastImmediate, OpWriteMiddle,
                            OpWriteLast, OpWriteLastImmediate, OpReadResponseMiddle,
                            OpReadResponseLast, OpSendLastInvalidate});
  endfunction

  function automatic logic ends_message(opcode_e opcode);
    return !(opcode inside {OpSendFirst, OpSendMiddle, OpWriteFirst, OpWriteMiddle,
                            OpReadResponseFirst, OpReadResponseMiddle});
  endfunction

  function automatic opcode_e request_opcode(logic write, logic first, logic last, logic immediate,
                                             logic invalidate);
    if (last && invalidate) return first ? OpSendOnlyInvalidate : OpSendLastInvalidate;
    if (first && last && immediate) return write ? OpWriteOnlyImmediate : OpSendOnlyImmediate;
    if (first && last) return write ? OpWriteOnly : OpSendOnly;
    if (first) return write ? OpWriteFirst : OpSendFirst;
    if (last && immediate) return write ? OpWriteLastImmediate : OpSendLastImmediate;
    if (last) return write ? OpWriteLast : OpSendLast;
    return write ? OpWriteMiddle : OpSendMiddle;
  endfunction
endpackage
