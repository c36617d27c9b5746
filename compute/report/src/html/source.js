// Choosing a source line or an instruction marks all rows of that line, and brings them into view.
for (const view of document.querySelectorAll(".source")) {
  const reveal = (row) => {
    const pane = row.closest("div");
    pane.scrollTop = row.offsetTop - pane.clientHeight / 3;
  };
  const choose = (row) => {
    for (const marked of view.querySelectorAll(".marked")) marked.classList.remove("marked");
    const same = row.dataset.line ? [...view.querySelectorAll(`[data-line="${row.dataset.line}"]`)] : [row];
    for (const other of same) other.classList.add("marked");
    const across = same.find((other) => other.closest("div") !== row.closest("div"));
    if (across) reveal(across);
  };
  view.addEventListener("click", (event) => {
    const row = event.target.closest("tr");
    if (row) choose(row);
  });
  addEventListener("hashchange", () => {
    const row = view.querySelector("tr:target");
    if (row) choose(row);
  });
  const hottest = view.querySelector(".hottest");
  if (hottest) {
    reveal(hottest);
    choose(hottest);
  }
}
