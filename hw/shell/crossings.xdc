# The paths between the two clocks of skerry_box. Read it with `read_xdc -ref skerry_box` in a
# larger design. None may take longer than a cycle of the faster clock, so that no bit of a Gray
# count overtakes the one before it and an entry has arrived by the time its count is seen.

set skerry_axil_clock [get_clocks -of_objects [get_ports axil_aclk]]
set skerry_axis_clock [get_clocks -of_objects [get_ports axis_aclk]]

set_max_delay -datapath_only -from $skerry_axil_clock -to [get_cells {
  u_reset/sampled_q_reg*
  u_control/u_requests/u_written/sampled_q_reg*
  u_control/u_requests/out_q_reg*
  u_control/u_answers/u_taken/sampled_q_reg*
}] 4.000

set_max_delay -datapath_only -from $skerry_axis_clock -to [get_cells {
  u_control/u_answers/u_written/sampled_q_reg*
  u_control/u_answers/out_q_reg*
  u_control/u_requests/u_taken/sampled_q_reg*
}] 4.000
