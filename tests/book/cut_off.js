// What a reader cannot see of the page. Only on a phone may a table scroll, and it must say so.
async (isPhone) => {
  for (let frame = 0; frame < 3; frame++) {
    // After a change of width the theme slides its sidebar, and with it the whole article.
    for (const slide of document.getAnimations()) if (slide instanceof CSSTransition) slide.finish();
    await new Promise(requestAnimationFrame);
  }
  const SMALLEST_EQUATION = 0.65; // of its full size, which leaves letters about 11 px high
  const root = document.documentElement;
  const isShown = (node) => node.checkVisibility({ visibilityProperty: true });
  const all = (selector) => [...document.querySelectorAll(`article :is(${selector})`)].filter(isShown);
  const faults = new Set();

  function report(what, node) {
    const section = node.closest("section:has(> :is(h1, h2, h3))")?.id;
    const words = (node.textContent || (node.querySelector("img") ?? node).alt || "").replace(/\s+/g, " ").trim().slice(0, 70);
    faults.add(`${what}, in #${section}: ${words}`);
  }

  // Follow a piece of text or a picture up through the boxes that could hide part of it.
  function check(node, place, isRow) {
    for (let box = node.parentElement; box; box = box.parentElement) {
      const { overflowX, overflowY, clipPath, clip } = getComputedStyle(box);
      if (clipPath !== "none" || clip !== "auto") return; // for screen readers alone
      if (overflowX === "visible" && box !== root) continue;
      const edge = box.getBoundingClientRect();
      const isWider = place.right > edge.right + 2 || place.left < edge.left - 2;
      const isTaller = place.bottom > edge.bottom + 4 && /hidden|clip/.test(overflowY);
      if (!isWider && !isTaller) continue;
      const block = node.parentElement.closest("table") ?? node.parentElement.closest("pre, .math, p") ?? node.parentElement;
      const hint = getComputedStyle(box, "::before").content;
      if (isTaller || !/auto|scroll/.test(overflowX) || !isRow) report("cut off", block);
      else if (!isPhone) report(`table ${box.scrollWidth - box.clientWidth} px too wide`, block);
      else if (!hint.includes("Scroll")) report("scrolls with no sign", block);
      return;
    }
  }

  const texts = document.createTreeWalker(document.querySelector("article"), NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  while (texts.nextNode()) {
    const text = texts.currentNode;
    const parent = text.parentElement;
    if (!text.data.trim() || parent.closest("mjx-container") || !isShown(parent)) continue;
    // A space may hang over the end of a line.
    range.setStart(text, text.data.search(/\S/));
    range.setEnd(text, text.data.trimEnd().length);
    check(text, range.getBoundingClientRect(), parent.closest("table, .table-row"));
  }
  for (const picture of all("img, mjx-container > svg, [data-play] svg")) {
    check(picture, picture.getBoundingClientRect(), picture.closest("table"));
  }
  for (const equation of all("mjx-container > svg")) {
    const scale = equation.getBoundingClientRect().width / equation.width.baseVal.value;
    if (scale < SMALLEST_EQUATION) report(`equation shrunk to ${scale.toFixed(2)}`, equation.closest(".math"));
  }
  for (const cell of all("table.dataframe :is(td, th)")) {
    if (cell.textContent.endsWith("...")) report("shortened by pandas", cell.closest("table"));
  }
  for (const maths of all(".math")) if (!maths.querySelector("svg")) report("not typeset", maths);
  for (const error of all("[data-mjx-error], g[fill=red]")) report("bad TeX", error.closest(".math"));
  for (const image of all("img")) if (!image.naturalWidth) report("broken image", image);
  if (root.scrollWidth > root.clientWidth) faults.add("the page scrolls sideways");
  return [...faults];
}
