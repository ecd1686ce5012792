// SPDX-License-Identifier: MIT
/* global ROW, byId, element, formatDuration, themeColour, nameColour, prepareCanvas, drawBox,
   showTooltip, hideTooltip */
/* exported FlameGraph */

// Browsers refuse a canvas much taller than this many rows.
const MAX_DEPTH = 400;

// Each node comes as its parent, its name, its own time, and the part of that on the critical path.
function unpackFlame(packed, names) {
  const nodes = [];
  for (let i = 0; i < packed.length; i += 4) {
    nodes.push({ parent: nodes[packed[i]], name: names[packed[i + 1]], self: packed[i + 2],
      total: packed[i + 2], critical: packed[i + 3], children: [] });
  }
  for (const node of nodes.slice().reverse()) {
    node.children.sort((a, b) => b.total - a.total);
    if (!node.parent || !node.total) continue;
    node.parent.total += node.total;
    node.parent.critical += node.critical;
    node.parent.children.push(node);
  }
  return nodes.filter(node => !node.parent && node.total);
}

class FlameGraph {
  constructor(data) {
    this.box = byId("stacks");
    this.canvas = this.box.querySelector("canvas");
    this.roots = unpackFlame(data.flame, data.names);
    byId("flame").hidden = !this.roots.length;
    if (!this.roots.length) return;
    for (const root of this.roots) {
      root.button = element(byId("flame-roots"), "button", `${root.name}: ${formatDuration(root.total)}`);
      root.button.onclick = () => this.focus(root);
    }
    this.canvas.onclick = event => this.focus(this.hit(event) || this.focused);
    this.canvas.onpointermove = event => this.hover(event);
    this.canvas.onpointerleave = hideTooltip;
    addEventListener("resize", () => this.focus(this.focused));
    this.focus(this.roots[0]);
  }

  // The focused frame and its callers take the whole width. What is under a pixel is left out.
  arrange(width) {
    const callers = [];
    for (let node = this.focused; node; node = node.parent) callers.push(node);
    this.root = callers[callers.length - 1];
    this.rows = callers.slice(0, MAX_DEPTH / 2).reverse().map(node => [{ node, x: 0, width }]);
    while (this.rows.length < MAX_DEPTH) {
      const row = [];
      for (const frame of this.rows[this.rows.length - 1]) {
        let x = frame.x;
        for (const node of frame.node.children) {
          const share = width * node.total / this.focused.total;
          if (share >= 0.5) row.push({ node, x, width: share });
          x += share;
        }
      }
      if (!row.length) break;
      this.rows.push(row);
    }
  }

  focus(node) {
    const critical = themeColour("critical");
    this.focused = node;
    this.arrange(this.box.clientWidth);
    for (const root of this.roots) root.button.setAttribute("aria-pressed", root === this.root);
    const context = prepareCanvas(this.canvas, this.box.clientWidth, this.rows.length * ROW);
    this.rows.forEach((row, depth) => {
      for (const frame of row) {
        drawBox(context, frame.x, depth * ROW, frame.width, nameColour(frame.node.name), frame.node.name);
        context.fillStyle = critical;
        context.fillRect(frame.x, (depth + 1) * ROW - 3, frame.width * frame.node.critical / frame.node.total, 2);
      }
    });
  }

  hit(event) {
    const row = this.rows[Math.floor(event.offsetY / ROW)] || [];
    const frame = row.find(each => event.offsetX >= each.x && event.offsetX < each.x + each.width);
    return frame && frame.node;
  }

  hover(event) {
    const node = this.hit(event);
    if (!node) return hideTooltip();
    return showTooltip(event, node.name,
      `${formatDuration(node.total)} (${(100 * node.total / this.root.total).toFixed(1)}%), ` +
      `self ${formatDuration(node.self)}, on the critical path ${formatDuration(node.critical)}`);
  }
}
