"""The page's style sheet."""

STYLE = """
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1c2430; --dim: #5c6777;
  --line: #e0e4ea; --track: #edf0f4; --plus: 42 106 190; --minus: 190 82 30; --warn: #a4480f;
  --then: #9aa4b2 }
@media (prefers-color-scheme: dark) { :root { --page: #14181e; --card: #1d232b; --ink: #e4e8ee;
  --dim: #9ba6b5; --line: #313a46; --track: #29313b; --plus: 70 135 220; --warn: #f0a468 } }
* { box-sizing: border-box; min-width: 0 }
body { margin: 0; background: var(--page); color: var(--ink); overflow-wrap: anywhere;
  font: 15px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums }
main { max-width: 1180px; margin: auto; padding: 24px 16px 48px }
h1 { font-size: 26px; margin: 0 0 14px }
h2 { font-size: 19px; margin: 30px 0 10px }
h3 { font-size: 15px; margin: 0 0 8px }
p { margin: 0 0 8px }
ul, ol, dl, dd, figure { margin: 0; padding: 0 }
.card > p:last-child { margin-bottom: 0 }
.note { color: var(--dim); font-size: 13px; margin: 8px 0 0 }
.warn { color: var(--warn) }
.card { background: var(--card); border: 1px solid var(--line); border-radius: 8px; padding: 14px }
.tiles, .cards, .halves, .stack { display: grid; gap: 12px }
.tiles { grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)) }
.tiles dd { font-size: 22px; font-weight: 600 }
.cards { grid-template-columns: repeat(auto-fill, minmax(min(100%, 320px), 1fr)) }
.halves { grid-template-columns: repeat(auto-fit, minmax(min(100%, 420px), 1fr)) }
dt, figcaption { color: var(--dim); font-size: 12px }
.head { display: flex; gap: 8px; justify-content: space-between; align-items: baseline }
.head h3 { margin: 0 }
.head + .note { margin: 0 0 10px }
.kind { flex: none; padding: 1px 9px; border-radius: 10px; background: var(--track);
  color: var(--dim); font-size: 12px }
.figures { display: flex; flex-wrap: wrap; gap: 4px 22px; margin-top: 8px; font-size: 13px }
svg { display: block; width: 100%; height: 64px; fill: rgb(var(--plus));
  border-bottom: 1px solid var(--line) }
figcaption { display: flex; justify-content: space-between; gap: 12px }
.bars { display: grid; grid-template-columns: fit-content(50%) minmax(30px, 1fr) auto;
  gap: 4px 10px; align-items: center; font-size: 13px }
.bars li { display: contents }
.cards .label { overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
.track { height: 9px; border-radius: 3px; background: var(--track); overflow: hidden }
.fill { display: block; height: 100%; min-width: 2px; background: rgb(var(--plus)) }
.amount { color: var(--dim); text-align: right; white-space: nowrap }
.remarks, .steps { padding-left: 34px }
.remarks li + li { margin-top: 4px }
.steps li + li { margin-top: 14px }
code { font: 13px/1.5 ui-monospace, monospace }
li > code { background: var(--track); border-radius: 4px; padding: 1px 4px; white-space: pre-wrap }
pre { margin: 0; padding: 10px 12px; border-radius: 6px; background: var(--track);
  white-space: pre-wrap }
.scroll { overflow-x: auto }
.heat { border-spacing: 2px; font-size: 11px; white-space: nowrap }
.heat th { max-width: min(220px, 34vw); padding-right: 8px; overflow: hidden; font-size: 13px;
  font-weight: 400; text-align: right; text-overflow: ellipsis }
.heat td { min-width: 34px; height: 26px; border-radius: 3px; text-align: center }
.grid { border-collapse: collapse; min-width: 100%; font-size: 13px; white-space: nowrap }
.grid th, .grid td { padding: 4px 18px 4px 0; text-align: left }
.grid td { border-top: 1px solid var(--line) }
.grid i { color: var(--dim) }
.tools { display: flex; flex-wrap: wrap; gap: 8px; align-items: center; margin-bottom: 12px }
input, select { height: 36px; padding: 0 10px; border: 1px solid var(--line); border-radius: 8px;
  background: var(--card); color: inherit; font: inherit }
input { flex: 1 1 240px; max-width: 374px }
select, output { flex: none }
output { color: var(--dim); font-size: 13px }
[hidden] { display: none }
.beside { margin-top: 10px; border-top: 1px solid var(--line) }
.paired { grid-template-columns: fit-content(50%) minmax(30px, 1fr) auto auto }
.paired .label { white-space: normal }
.paired .fill { height: 5px; min-width: 0 }
.paired .fill:first-child { margin-bottom: 1px; background: var(--then) }
.then, .now { color: var(--dim); font-size: 12px; text-align: right; white-space: nowrap;
  border-bottom: 3px solid var(--then) }
.then { grid-column: 3 }
.now { border-color: rgb(var(--plus)) }
.strong { color: #fff }
.key { color: var(--dim) }
@media print { .tools { display: none } .card { break-inside: avoid }
  * { print-color-adjust: exact } }
"""
