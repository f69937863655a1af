"""The page's one script, which searches and sorts the columns' cards. It holds no user's text."""

import base64
import hashlib

SCRIPT = """
const tools = document.querySelector(".tools"), grid = document.querySelector(".cards");
const [search, order] = tools.querySelectorAll("input, select"), cards = [...grid.children];
const byText = new Intl.Collator(undefined, {numeric: true}).compare;
function arrange() {
  const words = search.value.toLowerCase().split(/\\s+/), key = order.value;
  const compare = key == "name" || key == "kind" ? byText : (a, b) => b - a;
  const sorted = [...cards];
  if (key) sorted.sort((a, b) => compare(a.dataset[key], b.dataset[key]));
  for (const card of sorted) {
    const text = `${card.dataset.name} ${card.dataset.kind}`.toLowerCase();
    card.hidden = !words.every(word => text.includes(word));
  }
  grid.append(...sorted);
  const count = cards.filter(card => !card.hidden).length;
  tools.querySelector("output").value = `${count} of ${cards.length}`;
}
search.oninput = order.onchange = arrange;
tools.hidden = false;
arrange();
"""
SCRIPT_HASH = f"sha256-{base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()}"
