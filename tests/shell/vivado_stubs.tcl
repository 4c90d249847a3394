# Runs a script with stand-ins for Vivado's commands, which print their arguments. That checks its
# Tcl and its files, and nothing of what Vivado would make of them.
#
#   tclsh vivado_stubs.tcl 'NAME VALUE...' SCRIPT [ARGUMENT]...

proc log {args} {
  puts [join [lmap word $args {join $word " "}] "\t"]
}

foreach command {
  create_clock filter get_cells get_clocks get_files get_ports get_timing_paths opt_design
  phys_opt_design place_design report_cdc report_timing_summary report_utilization route_design
  set_input_delay set_max_delay set_output_delay set_property synth_design write_checkpoint
} {
  interp alias {} $command {} log $command
}

proc read_verilog {option sources} {
  foreach source $sources {
    close [open $source]
    log read_verilog $option [list $source]
  }
}

proc read_xdc {args} {
  log read_xdc {*}$args
  uplevel #0 [list source {*}[lindex $args end]]
}

proc get_property {name object} {
  return [set ::$name]
}

set argv [lassign $argv variables script]
foreach {name value} $variables {
  set $name $value
}
source $script
