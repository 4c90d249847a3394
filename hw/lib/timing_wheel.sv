// Gives each sleeping id an alarm, no later than 512 ns after its time, and the time that a slot
// takes to empty. An alarm may come early, so the user keeps the time and sleeps again: sleepers
// more than 64 us ahead wait in coarse slots, and one that wants to move to an earlier slot empties
// the one that it is in. No sleep is taken while a slot empties, so alarms must be taken without
// waiting for one. Four cycles a sleep, two an alarm. Usable Ids cycles after reset.
module timing_wheel #(
  parameter int unsigned Ids    = 2,           // A power of two.
  parameter int unsigned IdBits = $clog2(Ids)  // Bits beyond Ids must be zero.
) (
  input  logic              clk_i,
  input  logic              rst_ni,
  input  logic [63:0]       time_ns_i,
  input  logic              sleep_valid_i,
  output logic              sleep_ready_o,
  input  logic [IdBits-1:0] sleep_id_i,
  input  logic [31:0]       sleep_until_i,  // The low bits of a time within 2 s of now.
  output logic              alarm_valid_o,
  input  logic              alarm_ready_i,
  output logic [IdBits-1:0] alarm_id_o,
  output logic [63:0]       wake_at_o,
  output logic              busy_o
);
  // A fine slot empties when its tick has ended. A coarse one spans a turn of the fine wheel, and
  // empties when that begins.
  localparam int unsigned TickBits = 9, SlotBits = 7, Slots = 1 << SlotBits;
  localparam int unsigned Bits = $clog2(Ids);

  typedef logic [63-TickBits:0] tick_t;
  typedef logic [31-TickBits:0] short_tick_t;
  typedef logic [SlotBits-1:0] place_t;
  typedef logic [Bits-1:0] id_t;

  typedef struct packed {
    logic   coarse;
    place_t place;
  } slot_t;

  // A slot is a list, whose last entry names itself.
  typedef struct packed {
    logic  sleeps;
    slot_t slot;
    id_t   next;
  } entry_t;

  typedef enum logic [2:0] {
    Idle,
    Place,
    Link,
    Open,
    Fetch,
    Sound
  } step_e;

  step_e step_q;
  tick_t now, hand_q;  // The hand is the first tick whose slots have not been emptied.
  logic [2*Slots-1:0] filled_q;
  place_t fine_hand, coarse_hand;
  slot_t slot_q, slot, due_slot;
  id_t id_q, head;
  entry_t entry;
  short_tick_t ahead_q;
  logic [2*SlotBits:0] until_q;
  logic is_behind_q, is_due_q, is_settled_q, is_empty_q, takes, steps, links, stays, sounds;
  logic [SlotBits:0] turns;

  logic unused;
  assign unused = ^{time_ns_i[TickBits-1:0], sleep_until_i[TickBits-1:0], sleep_id_i};

  assign now         = time_ns_i[63:TickBits];
  assign fine_hand   = hand_q[0+:SlotBits];
  assign coarse_hand = hand_q[SlotBits+:SlotBits];

  // ---- The hand ----

  // It moves only for a sleep or a slot that is due, so nothing changes while the NIC is idle. To
  // catch up it takes eight ticks at once where it can, and a turn where the fine wheel is empty.
  logic chases_q, is_ripe, fine_is_empty_q, turn_is_past_q, eight_are_free_q;

  assign is_ripe = now >= wake_at_o[63:TickBits];

  always_ff @(posedge clk_i) begin
    if (chases_q) begin
      is_behind_q      <= now != hand_q;
      is_empty_q       <= filled_q == '0;
      fine_is_empty_q  <= filled_q[Slots-1:0] == '0;
      turn_is_past_q   <= now >> SlotBits != hand_q >> SlotBits;
      eight_are_free_q <= now >> 3 != hand_q >> 3
          && filled_q[{1'b0, fine_hand[SlotBits-1:3], 3'b0}+:8] == '0;
      due_slot <= filled_q[{1'b1, coarse_hand}] ? {1'b1, coarse_hand} : {1'b0, fine_hand};
      is_due_q <= filled_q[{1'b1, coarse_hand}] || (now != hand_q && filled_q[{1'b0, fine_hand}]);
    end
    is_settled_q <= rst_ni && chases_q && step_q == Idle && !steps && !takes;
    chases_q     <= rst_ni && (sleep_valid_i || is_ripe || (chases_q && !sleep_ready_o));
  end

  assign steps         = chases_q && step_q == Idle && is_settled_q && is_behind_q && !is_due_q;
  assign sleep_ready_o = chases_q && step_q == Idle && is_settled_q && !is_behind_q && !is_due_q;
  assign takes         = sleep_valid_i && sleep_ready_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni || (steps && is_empty_q)) hand_q <= now;
    else if (steps && fine_is_empty_q && turn_is_past_q)
      hand_q <= (hand_q | tick_t'({SlotBits{1'b1}})) + 1'b1;
    else if (steps) hand_q <= (hand_q | (eight_are_free_q ? tick_t'(7) : '0)) + 1'b1;
  end

  // ---- Sleeps and alarms ----

  always_comb begin
    turns = until_q[SlotBits+:SlotBits+1] - hand_q[SlotBits+:SlotBits+1];
    if (ahead_q[$bits(ahead_q)-1]) slot = {1'b0, fine_hand};
    else if (ahead_q < short_tick_t'(Slots)) slot = {1'b0, until_q[0+:SlotBits]};
    else if (ahead_q < short_tick_t'(Slots * Slots) && !turns[SlotBits])
      slot = {1'b1, until_q[SlotBits+:SlotBits]};
    else slot = {1'b1, coarse_hand - 1'b1};
  end

  function automatic logic [SlotBits:0] rank_of(slot_t each);
    return {each.coarse, each.place - (each.coarse ? coarse_hand : fine_hand)};
  endfunction

  assign stays         = step_q == Link && entry.sleeps && rank_of(entry.slot) <= rank_of(slot_q);
  assign links         = step_q == Link && !entry.sleeps;
  assign alarm_valid_o = step_q == Sound;
  assign alarm_id_o    = IdBits'(id_q);
  assign sounds        = alarm_valid_o && alarm_ready_i;

  logic opens_q;  // The next entry is the slot's head.

  always_ff @(posedge clk_i) begin
    case (step_q)
      Idle: begin
        if (takes) begin
          step_q  <= Place;
          id_q    <= id_t'(sleep_id_i);
          until_q <= sleep_until_i[TickBits+:2*SlotBits+1];
          ahead_q <= sleep_until_i[31:TickBits] - short_tick_t'(hand_q);
        end else if (chases_q && is_settled_q && is_due_q) begin
          step_q <= Open;
          slot_q <= due_slot;
        end
      end
      Place: begin
        step_q <= Link;
        slot_q <= slot;
      end
      Link: begin
        step_q <= links || stays ? Idle : Open;
        slot_q <= entry.slot;
      end
      Open: begin
        step_q  <= Fetch;
        opens_q <= 1'b1;
      end
      Fetch: begin
        step_q  <= Sound;
        opens_q <= 1'b0;
        id_q    <= opens_q ? head : entry.next;
      end
      default: if (sounds) step_q <= entry.next == id_q ? Idle : Fetch;
    endcase
    if (links || step_q == Open) filled_q[slot_q] <= links;
    if (!rst_ni) begin
      step_q   <= Idle;
      filled_q <= '0;
    end
  end

  ram #(.T(id_t), .Depth(2 * Slots)) u_heads (
    .clk_i,
    .write_i      (links),
    .write_index_i(slot_q),
    .write_data_i (id_q),
    .read_i       (step_q inside {Place, Open}),
    .read_index_i (step_q == Place ? slot : slot_q),
    .read_data_o  (head)
  );

  cleared_ram #(.T(entry_t), .Depth(Ids)) u_entries (
    .clk_i,
    .rst_ni,
    .write_i      (links || sounds),
    .write_index_i(id_q),
    .write_data_i ('{sleeps: links, slot: slot_q, next: filled_q[slot_q] ? head : id_q}),
    .read_i       (step_q inside {Place, Fetch}),
    .read_index_i (step_q == Place ? id_q : opens_q ? head : entry.next),
    .read_data_o  (entry)
  );

  // ---- When the next slot is due ----

  // The end of the first filled fine slot of this turn, or else the turn's own end. The search has
  // two steps, and runs for a few cycles after each change.
  logic [2:0] searching_q;
  logic [Slots-1:0] coming_q;
  logic [Slots/8-1:0] coming_eights_q;
  logic [SlotBits-4:0] first_eight_q;
  logic [7:0] within_q;
  place_t last_place;

  always_comb begin
    last_place = '1;
    for (int i = 7; i >= 0; i--) if (within_q[i]) last_place = {first_eight_q, 3'(i)};
  end

  always_ff @(posedge clk_i) begin
    if (chases_q) searching_q <= '1;
    else if (searching_q != '0) searching_q <= searching_q - 1'b1;
    if (searching_q != '0) begin
      coming_q      <= filled_q[Slots-1:0] & ('1 << fine_hand);
      first_eight_q <= '0;
      for (int i = Slots / 8 - 1; i >= 0; i--) begin
        coming_eights_q[i] <= coming_q[8*i+:8] != '0;
        if (coming_eights_q[i]) first_eight_q <= (SlotBits - 3)'(i);
      end
      within_q  <= coming_q[8*first_eight_q+:8];
      wake_at_o <= is_empty_q ? '1
          : {{hand_q[$bits(hand_q)-1:SlotBits], last_place} + 1'b1, TickBits'(0)};
    end
    if (!rst_ni) {searching_q, wake_at_o} <= {3'd0, {64{1'b1}}};
  end

  assign busy_o = chases_q || is_ripe;
endmodule
