/* The kernel maps code 64 KiB at a time, so one busy function keeps all its neighbours in memory. Each line gathers one
   feature's functions by their mangled names, so that a server that does not use the feature never maps them. */
SECTIONS {
  .seldom_run : {
    *(.text.*rmcp* .text.*tokio* .text.*futures_* .text.*schemars* .text.*postern*mcp*)
    *(.text.*ureq* .text.*rustls* .text.*webpki* .text.*4ring* .text.*ring_core* .text.*4http* .text.*http..*)
    *(.text.*miniz_oxide* .text.*flate2* .text.*idna* .text.*icu_* .text.*3url* .text.*url..*)
    *(.text.*wasmi* .text.*wasmparser*)
    *(.text.*postern_ui*panel* .text.*postern_plugin*tree* .text.*postern_os*sandbox*)
    *(.text.*postern_ui*overlay* .text.*nucleo_matcher*)
    *(.text.*postern_core*methods*)
    *(.text.*clap_complete* .text.*clap_mangen* .text.*clap_builder*output*)
    *(.text.*gimli* .text.*addr2line* .text.*rustc_demangle* .text.*backtrace*)
  }
} INSERT AFTER .text;
