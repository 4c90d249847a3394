# Synthesizes, places and routes skerry_box without the shell, and writes its reports. It fails if
# timing is not met. Vivado has never run this script. From the folder that //hw:export wrote:
#
#   vivado -mode batch -source opennic/out_of_context.tcl -tclargs [-OPTION VALUE]...

array set options {
  -part        xcu280-fsvh2892-2L-e
  -qps         1024
  -max_pkt_len 9600
  -route       1
  -output      vivado
}

foreach {name value} $argv {
  if {![info exists options($name)] || $value eq ""} {
    error "cannot use '$name $value'; each of [lsort [array names options]] takes a value"
  }
  set options($name) $value
}
if {$options(-qps) ni {32 64 128 256 512 1024 2048 4096 8192 16384}} {
  error "-qps is $options(-qps), and must be a power of two from 32 to 16384"
}

set here [file dirname [file normalize [info script]]]
set output $options(-output)
file mkdir $output

source [file join $here read_sources.tcl]
skerry_read_sources [file dirname $here]
read_xdc -mode out_of_context [list [file join $here out_of_context.xdc]]
read_xdc [list [file join $here crossings.xdc]]

synth_design -mode out_of_context -top skerry_box -part $options(-part) \
  -generic NumQps=$options(-qps) -generic MaxPacketBytes=$options(-max_pkt_len)
if {$options(-route)} {
  opt_design
  place_design
  phys_opt_design
  route_design
}

write_checkpoint -force [file join $output skerry_box.dcp]
report_utilization -hierarchical -file [file join $output utilization.txt]
report_timing_summary -file [file join $output timing.txt]
report_cdc -details -file [file join $output crossings.txt]

set slack [get_property SLACK [get_timing_paths -setup -max_paths 1]]
puts "Worst setup slack: $slack ns. The reports are in [file normalize $output]."
if {$options(-route) && $slack < 0} {
  error "skerry_box misses its timing by [expr {-$slack}] ns"
}
