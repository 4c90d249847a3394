#pragma once

#include <string_view>

namespace skerry::cli::report {

// Classes s0 to s10 are the stages, in the order of timeline::Stage.
inline constexpr std::string_view kStyle = R"css(
:root{color-scheme:light dark;--page:#f3f5f8;--card:#fff;--ink:#1b2430;--dim:#5d6978;--line:#dde2e9;
--request:#2563c9;--reply:#0f7d62;--again:#b85c00;--bad:#cf2434}
@media(prefers-color-scheme:dark){:root{--page:#11151b;--card:#1a2029;--ink:#e4e9f0;--dim:#97a3b3;
--line:#323b48;--request:#6ba3ff;--reply:#43c6a2;--again:#f5a142;--bad:#ff7079}}
body{margin:0;background:var(--page);color:var(--ink);font:14px/1.5 system-ui,sans-serif}
main{max-width:1008px;margin:0 auto;padding:28px 16px}
section{background:var(--card);border:1px solid var(--line);border-radius:10px;padding:18px 23px;
margin:16px 0}
h1{font-size:24px;margin:0 0 4px}h2{font-size:18px;margin:0 0 4px}h3{font-size:14px;margin:18px 0 6px}
small{font-size:13px;font-weight:400;color:var(--dim);margin-left:8px}
p{margin:4px 0;color:var(--dim)}
code{font:13px ui-monospace,monospace;color:var(--ink);white-space:pre-wrap}
h1,code{overflow-wrap:anywhere;unicode-bidi:isolate}
.warning{border-left:4px solid var(--again);background:var(--card);color:var(--ink);
padding:8px 14px;margin-top:12px}
.tiles{display:grid;grid-template-columns:repeat(auto-fit,minmax(130px,1fr));gap:10px;margin:16px 0}
.tiles div{background:var(--card);border:1px solid var(--line);border-radius:10px;padding:10px 12px;
color:var(--dim);font-size:12px}
.tiles b{display:block;font-size:21px;color:var(--c,var(--ink))}
.request{--c:var(--request)}.reply{--c:var(--reply)}.again{--c:var(--again)}.bad{--c:var(--bad)}
.other{--c:var(--dim)}.cut{--c:var(--line);fill:var(--line);opacity:.7}
b.bad,td.bad{color:var(--bad)}
.s0{--c:#aab4c2}.s1{--c:#8e6bd8}.s2{--c:#d48ad6}.s3{--c:#3878dd}.s4{--c:#ee8f26}.s5{--c:#6cc7ee}
.s6{--c:#1a9674}.s7{--c:#97d68a}.s8{--c:#3fb5bf}.s9{--c:#de3c4b}.s10{--c:#e6c84a}
i{display:block;background:var(--c)}
.key{display:flex;flex-wrap:wrap;gap:0 16px;font-size:13px}
.key i{display:inline-block;width:10px;height:10px;border-radius:2px;margin-right:5px}
.key b{font-weight:600;color:var(--c,var(--ink))}
.stack{display:flex;height:22px;border-radius:4px;overflow:hidden}
table{border-collapse:collapse;width:100%;font-size:13px;font-variant-numeric:tabular-nums}
th,td{text-align:left;padding:3px 14px 3px 0}
.list{margin-top:8px}.list tr{border-bottom:1px solid var(--line)}.list th{color:var(--dim)}
.number{text-align:right;white-space:nowrap}
.waterfall th{font-weight:400;white-space:nowrap}.waterfall th,.waterfall td{padding-block:1px}
.lane{width:50%}.lane i{height:13px;min-width:2px;border-radius:2px}.note{color:var(--dim)}
.wide{overflow-x:auto}svg{display:block;font-size:12px;font-variant-numeric:tabular-nums}
text{fill:var(--dim)}.when{text-anchor:end}.tick{text-anchor:middle}
.station{text-anchor:middle;font-size:14px;font-weight:700;fill:var(--ink)}
.life{stroke:var(--dim);stroke-width:1.5}.grid{stroke:var(--line)}
.arrow{stroke:var(--c);stroke-width:1.2;fill:none}.many{stroke-width:2.6}.head,.bars{fill:var(--c)}
.label{paint-order:stroke;stroke:var(--card);stroke-width:4}.name{fill:var(--c);font-weight:600}
.silence text,.left-out text{text-anchor:middle}.silence rect{fill:var(--page)}
.left-out rect{fill:var(--card);stroke:var(--dim);stroke-dasharray:3 3}
)css";

}  // namespace skerry::cli::report
