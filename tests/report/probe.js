// Measures the page that it is injected into, and leaves its findings in <pre id="findings">.
addEventListener("load", () => {
  const faults = new Set();
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const slack = 1;  // pixels, for rounding
  const contains = (outer, inner) =>
    inner.left >= outer.left - slack && inner.right <= outer.right + slack &&
    inner.top >= outer.top - slack && inner.bottom <= outer.bottom + slack;
  const meet = (a, b, depth) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > depth &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > depth;
  for (const details of all("details")) details.open = true;

  // One box for each label of a figure, and for each line of other text.
  const boxes = all("svg text").map((node) => ({ node, rect: node.getBoundingClientRect(), frame: node.closest("svg") }));
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    if (!node.data.trim() || node.parentElement.closest("svg, script")) continue;
    const range = document.createRange();
    range.selectNodeContents(node);
    const frame = node.parentElement.closest(".scroll, figure, body");
    for (const rect of range.getClientRects()) boxes.push({ node, rect, frame });
  }
  boxes.sort((a, b) => a.rect.top - b.rect.top);
  boxes.forEach(({ node, rect, frame }, i) => {
    if (!contains(frame.getBoundingClientRect(), rect)) faults.add(`clipped: ${node.textContent}`);
    for (let j = i + 1; j < boxes.length && boxes[j].rect.top < rect.bottom; ++j) {
      if (meet(rect, boxes[j].rect, slack)) faults.add(`overlap: ${node.textContent} | ${boxes[j].node.textContent}`);
    }
  });

  for (const figure of all("figure > svg")) {
    const viewportOf = (panel) => {
      const [x, y, w, h] = ["x", "y", "width", "height"].map((name) => panel[name].baseVal.value);
      const [from, to] = [[x, y], [x + w, y + h]].map(
        (corner) => new DOMPoint(...corner).matrixTransform(figure.getScreenCTM()));
      return { left: from.x, top: from.y, right: to.x, bottom: to.y };
    };
    const shows = (panel) => all("path", panel).some(
      (path) => path.getTotalLength() > 0 && meet(viewportOf(panel), path.getBoundingClientRect(), -slack));
    const panels = all("svg.data", figure);
    for (const text of all("text", figure).filter((text) => !text.closest("svg.data"))) {
      // A heat map writes each cell's value on it.
      if (panels.some((panel) => !panel.matches(".cells") && meet(viewportOf(panel), text.getBoundingClientRect(), slack)))
        faults.add(`covers data: ${text.textContent}`);
    }
    const name = figure.querySelector("title")?.textContent ?? all("text", figure).map((t) => t.textContent).join("");
    if (panels.length === 0 || !panels.every(shows)) faults.add(`empty: ${name}`);
  }

  // Resource timing leaves out file: URLs, so look at what the page refers to as well.
  for (const entry of performance.getEntriesByType("resource")) faults.add(`fetched: ${entry.name.split("/").pop()}`);
  for (const node of all("[src], [srcset], object, [*|href]:not(a)")) {
    const address = ["src", "srcset", "data", "href", "xlink:href"].map((name) => node.getAttribute(name)).find(Boolean);
    if (!address?.startsWith("data:")) faults.add(`fetched: ${address}`);
  }
  for (const node of all("style, [style]")) {
    const css = node.getAttribute("style") ?? node.textContent;
    if (/url\(|@import/.test(css)) faults.add(`fetched: ${css}`);
  }

  const findings = { faults: [...faults], figures: all("figure").length, text: document.body.innerText };
  const output = Object.assign(document.createElement("pre"), { id: "findings" });
  output.textContent = JSON.stringify(findings);
  document.body.replaceChildren(output);
});
