# What the shell gives skerry_box, for a build without the shell.

create_clock -name axis_aclk -period 4.000 [get_ports axis_aclk]
create_clock -name axil_aclk -period 8.000 [get_ports axil_aclk]

# A quarter of each cycle is left for the shell's side of the ports.
set skerry_axis_ports [get_ports {m_axis_* s_axis_* m_axib_*}]
set skerry_axil_ports [get_ports {s_axil_* mod_* internal_box_rstn}]
set_input_delay -clock axis_aclk 1.000 [filter $skerry_axis_ports {DIRECTION == IN}]
set_output_delay -clock axis_aclk 1.000 [filter $skerry_axis_ports {DIRECTION == OUT}]
set_input_delay -clock axil_aclk 2.000 [filter $skerry_axil_ports {DIRECTION == IN}]
set_output_delay -clock axil_aclk 2.000 [filter $skerry_axil_ports {DIRECTION == OUT}]
