// Added to a report by the tests: uses the page as a reader would, and leaves what it saw in it.
"use strict";

const all = (selector) => Array.from(document.querySelectorAll(selector));
const texts = (selector) => all(selector).map((element) => element.textContent.trim());
const table = all("table").find((it) => it.tHead?.textContent.includes("Kernel"));
const heading = (name) => Array.from(table.tHead.rows[0].cells).find((it) => it.textContent === name);
const names = () => Array.from(table.tBodies[0].rows, (row) => row.cells[heading("Kernel").cellIndex]);
const afterClick = (name) => {
  heading(name).click();
  return names().map((cell) => cell.textContent);
};

const seen = {
  headings: texts("h2"),
  findings: texts(".finding h3"),
  inFull: names().map((cell) => cell.title),
  sorted: ["Median", "Median", "Calls", "Kernel"].map(afterClick),
  pictures: all("figure svg").map((svg) => [svg.getBoundingClientRect().height, svg.textContent]),
  lanes: texts(".timeline text[text-anchor=end]"),
  bars: all(".timeline rect:not(.lane)").map((bar) => [
    bar.textContent,
    bar.x.baseVal.value,
    bar.width.baseVal.value,
  ]),
  tags: [...new Set(all("*").map((element) => element.localName))].sort(),
  scripts: document.scripts.length,
  handlers: all("*").flatMap((it) => it.getAttributeNames()).filter((it) => /^on|^src$/.test(it)),
  links: all("[href]").map((it) => it.getAttribute("href")).filter((it) => !document.getElementById(it.slice(1))),
  isTooWide: document.documentElement.scrollWidth > innerWidth,
  wasRun: "injected" in window,
};
const bytes = new TextEncoder().encode(JSON.stringify(seen));
document.documentElement.textContent = `SEEN ${bytes.join(" ")} END`;
