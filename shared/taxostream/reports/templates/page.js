// Searching and folding a report's tree. The page is complete without it.
const tree = document.querySelector(".tree");
if (tree) {
  const MOST_SHOWN = 300;
  const search = document.querySelector("#search");
  const matches = document.querySelector("#matches");
  const rows = [...tree.querySelectorAll(".row[id]")];
  const names = rows.map((row) => row.querySelector("bdi").textContent.toLowerCase());

  const reveal = (row) => {
    for (let above = row.closest("details"); above; above = above.parentNode.closest("details")) {
      if (above !== row.parentNode || row.tagName !== "SUMMARY") above.open = true;
      above.classList.add("way");
    }
  };
  const filter = () => {
    const wanted = search.value.trim().toLowerCase();
    for (const old of tree.querySelectorAll(".way, .match")) old.classList.remove("way", "match");
    for (const branch of tree.querySelectorAll("details[open]")) branch.open = false;
    const found = wanted ? rows.filter((_, at) => names[at].includes(wanted)) : [];
    for (const row of found.slice(0, MOST_SHOWN)) {
      row.classList.add("match");
      reveal(row);
    }
    tree.classList.toggle("filtered", wanted !== "");
    const cut = found.length > MOST_SHOWN ? `; the first ${MOST_SHOWN} are shown` : "";
    matches.textContent = wanted ? `${found.length.toLocaleString("en")} found${cut}` : "";
  };
  const reset = () => {
    search.value = "";
    filter();
  };

  search.addEventListener("input", filter);
  document.querySelector("#collapse").addEventListener("click", reset);
  document.querySelector(".map").addEventListener("click", ({ target }) => {
    if (!target.hash) return;
    reset();
    const row = document.querySelector(target.hash);
    reveal(row);
    if (row.tagName === "SUMMARY") row.parentNode.open = true;
  });
  document.querySelector(".tools").hidden = false;
}
