// Puts a copy for each member in front of a datagram to a group, and one in front of a frame that
// two raw QPs share. Other packets pass at once: the handshake is combinational. A datagram to a
// group takes a cycle for each place in use.
module group_copier
  import abi_pkg::*;
  import engine_pkg::*;
  import roce_pkg::*;
(
  input  logic           clk_i,
  input  logic           rst_ni,
  input  logic           member_valid_i,
  input  member_config_t member_i,
  input  logic           packet_valid_i,
  output logic           packet_ready_o,
  input  rx_packet_t     packet_i,
  output logic           out_valid_o,
  input  logic           out_ready_i,
  output qpn_t           qpn_o,
  output logic           is_copy_o,
  output counts_t        counts_o
);
  typedef logic [$clog2(GroupMembers):0] count_t;

  typedef struct packed {
    logic valid;
    ip_t  group;
    qpn_t qpn;
  } member_t;

  count_t in_use_q, place_q;
  member_t member;
  qpn_t qpn_q;
  logic is_read_q, has_copy_q, copied_q, is_searched_q, for_group, advances, reads, is_shared;

  logic unused;
  assign unused = ^{member_i, packet_i};

  assign for_group      = packet_valid_i && packet_i.to_group;
  assign is_shared      = packet_i.service == ServiceRaw;
  assign advances       = !has_copy_q || out_ready_i;
  assign reads          = for_group && !is_searched_q && advances
      && (is_shared ? place_q == '0 : place_q < in_use_q);
  assign is_copy_o      = has_copy_q;
  assign qpn_o          = has_copy_q ? qpn_q : packet_i.qpn;
  assign out_valid_o    = packet_valid_i && (!packet_i.to_group || has_copy_q || is_searched_q);
  assign packet_ready_o = out_ready_i && (!packet_i.to_group || is_searched_q);

  always_ff @(posedge clk_i) begin
    if (member_valid_i) in_use_q <= member_i.places_in_use;
    if (for_group && advances) begin
      is_read_q     <= reads;
      has_copy_q    <= is_read_q
          && (is_shared || (member.valid && member.group == packet_i.operands));
      qpn_q         <= is_shared ? packet_i.psn : member.qpn;
      is_searched_q <= !reads && !is_read_q;
      if (reads) place_q <= place_q + 1'b1;
      if (has_copy_q) copied_q <= 1'b1;
    end
    if (!rst_ni || (for_group && packet_ready_o)) {place_q, copied_q, is_searched_q} <= '0;
    if (!rst_ni) {in_use_q, is_read_q, has_copy_q} <= '0;
  end

  ram #(.T(member_t), .Depth(GroupMembers)) u_members (
    .clk_i,
    .write_i      (member_valid_i),
    .write_index_i(member_i.place),
    .write_data_i('{
        valid: member_i.valid,
        group: {member_i.ip_high, member_i.ip_low},
        qpn: member_i.qpn
    }),
    .read_i       (reads),
    .read_index_i (place_q[$clog2(GroupMembers)-1:0]),
    .read_data_o  (member)
  );

  assign counts_o = '{
      rx_group_copies: has_copy_q && out_ready_i && !is_shared,
      rx_no_member: for_group && packet_ready_o && !copied_q,
      default: 1'b0
  };
endmodule
