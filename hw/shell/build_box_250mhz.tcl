# The shell's script/build.tcl sources this for its -user_plugin, and the variables are its options.
# Vivado has never run this script.

if {$use_phys_func != 0} {
  error "Skerry uses none of the QDMA's queues: build with -use_phys_func 0"
}
if {$num_cmac_port != 1} {
  error "Skerry has one port: build with -num_cmac_port 1"
}
# Ethernet, a VLAN tag, IPv6, UDP, BTH, RETH, immediate data, 4,096 bytes, the ICRC and the FCS.
if {$max_pkt_len < 4202} {
  puts "WARNING: with -max_pkt_len $max_pkt_len, Skerry cannot use an MTU of 4096"
}

set skerry_plugin [file dirname [file normalize [info script]]]
source [file join $skerry_plugin read_sources.tcl]
skerry_read_sources [file dirname $skerry_plugin]

# The clocks come from the shell's IP, so these constraints must be read after that IP's.
set skerry_crossings [list [file join $skerry_plugin crossings.xdc]]
read_xdc -ref skerry_box $skerry_crossings
set_property PROCESSING_ORDER LATE [get_files $skerry_crossings]
