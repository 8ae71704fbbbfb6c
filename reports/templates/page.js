// The page is complete without this; it adds the filter, and opens what a link points at.
const filter = document.getElementById("filter");
const plans = [...document.querySelectorAll(".plan")];

function narrow() {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const plan of plans) {
    const parts = plan.querySelectorAll(":scope > summary, .findings .prose");
    const text = [...parts].map((part) => part.textContent).join(" ").toLowerCase();
    plan.hidden = !words.every((word) => text.includes(word));
  }
  document.getElementById("none").hidden = plans.some((plan) => !plan.hidden);
}

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  for (let node = target; node; node = node.parentElement) {
    if (node.tagName === "DETAILS") Object.assign(node, { open: true, hidden: false });
  }
  target?.scrollIntoView();
}

if (filter) {
  filter.hidden = false;
  filter.addEventListener("input", narrow);
}
addEventListener("click", (event) => event.target.hash && reveal(event.target.hash));
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);
