// Every piece of text that a reader could not make out: too small, cut off, outside its card, or under a chart's other text.
// Text may be cut by a box that scrolls down, or by one that scrolls sideways and says so, but not on paper.
smallest => {
  const faults = [], labels = [], paper = matchMedia("print").matches;
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const owner = texts.currentNode.parentElement, text = texts.currentNode.data.trim(), range = new Range();
    range.selectNode(texts.currentNode);
    const box = range.getBoundingClientRect();
    if (!text || !box.width || !owner.checkVisibility()) continue;
    const matrix = owner.getScreenCTM?.() ?? new DOMMatrix();
    const size = parseFloat(getComputedStyle(owner).fontSize) * Math.hypot(matrix.a, matrix.b);
    if (size < smallest) faults.push(`${text}: ${size}px`);
    if (owner.matches(".rule bdi") && text.length < 24 && range.getClientRects().length > 1) faults.push(`${text}: wraps`);
    if (owner.matches("text")) labels.push([text, box, owner.ownerSVGElement.closest(":not(svg, g, a)"), matrix.b]);
    for (let frame = owner; frame; frame = frame.parentElement) {
      const clips = getComputedStyle(frame).overflow !== "visible";
      if (!clips && !frame.matches(".card, html")) continue;
      if (!paper && frame.matches(".pan > div") && getComputedStyle(frame.parentNode, "::before").content.includes("scroll")) break;
      const edge = frame.getBoundingClientRect();
      const outside = box.left < edge.left - 1 || box.right > edge.right + 1 || (paper && box.bottom > edge.bottom + 1);
      if (outside) faults.push(`${text}: cut off by ${frame.className || frame.tagName}`);
    }
  }
  labels.forEach(([text, a, chart, slant], index) => labels.slice(0, index).forEach(([other, b, its]) => {
    const shared = Math.min(Math.min(a.right, b.right) - Math.max(a.left, b.left), Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top));
    if (chart === its && !slant && shared > 2) faults.push(`${text}: over ${other}`);
  }));
  return faults;
}
