// SPDX-License-Identifier: MIT
// Slices of one row never overlap, so drawing skips from pixel to pixel by bisection, and takes
// as long for a million slices as for a thousand.
/* global ROW, byId, formatDuration, themeColour, nameColour, prepareCanvas, drawBox, showTooltip,
   hideTooltip, oncePerFrame */
/* exported Timeline */

const RULER = 22;
const HEADING = 20;
const PATH_COLOURS = { host: "#9dc0f0", device: "#93d3a2", launch: "#f0c674", wait: "#c9ccd3" };

// Each slice comes as its gap from the one before, its duration, and 2 * name + critical.
function unpackRow(packed) {
  const count = packed.length / 3;
  const row = { starts: new Float64Array(count), ends: new Float64Array(count), tags: new Uint32Array(count) };
  for (let i = 0, time = 0; i < count; i++) {
    row.starts[i] = time += packed[3 * i];
    row.ends[i] = time += packed[3 * i + 1];
    row.tags[i] = packed[3 * i + 2];
  }
  return row;
}

function firstEndingAfter(row, time, from) {
  let low = from;
  let high = row.ends.length;
  while (low < high) {
    const middle = low + high >>> 1;
    if (row.ends[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

class Timeline {
  constructor(data) {
    this.names = data.names;
    this.colours = data.names.map(nameColour);
    this.length = Math.max(data.duration_ns, 1);
    this.lanes = data.lanes.map(lane => ({ name: lane.name, rows: lane.rows.map(unpackRow), folded: false }));
    this.box = byId("tracks");
    this.canvas = this.box.querySelector("canvas");
    this.matches = null;
    this.redraw = oncePerFrame(() => this.draw());
    this.arrange();
    this.listenToPointer();
    this.listenToControls();
    this.show(0, this.length);
  }

  arrange() {
    this.height = RULER;
    for (const lane of this.lanes) {
      lane.top = this.height;
      this.height += HEADING + (lane.folded ? 0 : lane.rows.length * ROW + 4);
    }
    this.canvas.parentNode.style.height = `${this.height}px`;
    this.redraw();
  }

  show(start, end) {
    this.span = Math.min(Math.max(end - start, 10), this.length);
    this.start = Math.min(Math.max(start, 0), this.length - this.span);
    byId("range").textContent = `${formatDuration(this.span)} from ${(this.start / 1e6).toFixed(3)} ms`;
    this.redraw();
  }

  zoom(factor, share = 0.5) {
    const start = this.start + this.span * share * (1 - factor);
    this.show(start, start + this.span * factor);
  }

  pan(share) {
    this.show(this.start + this.span * share, this.start + this.span * (1 + share));
  }

  draw() {
    const width = this.box.clientWidth;
    const height = Math.min(this.height, Math.floor(0.7 * innerHeight));
    const context = prepareCanvas(this.canvas, width, height);
    const theme = { panel: themeColour("panel"), ink: themeColour("ink"), rule: themeColour("rule"),
      critical: themeColour("critical") };
    for (const lane of this.lanes) {
      const top = lane.top - this.box.scrollTop;
      if (top > height) break;
      context.fillStyle = theme.panel;
      context.fillRect(0, top, width, HEADING - 2);
      context.fillStyle = theme.ink;
      context.fillText(`${lane.folded ? "\u25b8" : "\u25be"} ${lane.name}`, 4, top + HEADING / 2 - 1);
      lane.rows.forEach((row, depth) => {
        const y = top + HEADING + depth * ROW;
        if (!lane.folded && y > -ROW && y < height) this.drawRow(context, theme, lane, row, y, width);
      });
    }
    this.drawRuler(context, theme, width);
  }

  drawRow(context, theme, lane, row, y, width) {
    const scale = width / this.span;
    for (let i = firstEndingAfter(row, this.start, 0); i < row.ends.length;) {
      const x = Math.max((row.starts[i] - this.start) * scale, 0);
      const right = Math.max(Math.min((row.ends[i] - this.start) * scale, width), x + 1);
      const id = row.tags[i] >>> 1;
      const name = this.names[id];
      if (x > width) break;
      const colour = lane === this.lanes[0] ? PATH_COLOURS[name.split(":", 1)[0]] : this.colours[id];
      drawBox(context, x, y, right - x, this.matches && !this.matches[id] ? theme.rule : colour, name);
      if (row.tags[i] & 1) {
        context.fillStyle = theme.critical;
        context.fillRect(x, y + ROW - 3, right - x, 2);
      }
      i = firstEndingAfter(row, this.start + right / scale, i + 1);
    }
  }

  drawRuler(context, theme, width) {
    const rough = Math.max(this.span * 130 / Math.max(width, 1), 1);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = [1, 2, 5, 10].find(multiple => multiple * power >= rough) * power;
    const digits = Math.max(0, 6 - Math.floor(Math.log10(step)));
    context.clearRect(0, 0, width, RULER);
    context.fillStyle = theme.ink;
    for (let tick = 0; tick < width / 100; tick++) {
      const time = (Math.ceil(this.start / step) + tick) * step;
      const x = (time - this.start) * width / this.span;
      context.fillRect(x, 4, 1, RULER - 4);
      context.fillText(`${(time / 1e6).toFixed(digits)} ms`, x + 4, RULER / 2);
    }
  }

  hit(event) {
    const y = event.offsetY + this.box.scrollTop;
    const lane = event.offsetY < RULER ? undefined : this.lanes.filter(each => each.top <= y).pop();
    if (!lane) return {};
    if (y < lane.top + HEADING) return { heading: lane };
    const row = lane.rows[Math.floor((y - lane.top - HEADING) / ROW)];
    const pixel = this.span / this.box.clientWidth;
    const time = this.start + event.offsetX * pixel;
    const i = row ? firstEndingAfter(row, time - pixel, 0) : 0;
    if (!row || i === row.ends.length || row.starts[i] > time + pixel) return {};
    return { slice: { start: row.starts[i], end: row.ends[i], name: this.names[row.tags[i] >>> 1],
      critical: row.tags[i] & 1 } };
  }

  hover(event) {
    const { slice } = this.hit(event);
    if (!slice) return hideTooltip();
    return showTooltip(event, slice.name, `${formatDuration(slice.end - slice.start)} at ` +
      `${(slice.start / 1e6).toFixed(6)} ms${slice.critical ? ", on the critical path" : ""}`);
  }

  listenToPointer() {
    let dragged = 0;
    this.canvas.onpointerdown = event => {
      dragged = 0;
      this.canvas.setPointerCapture(event.pointerId);
    };
    this.canvas.onpointermove = event => {
      if (!event.buttons) return this.hover(event);
      dragged += Math.abs(event.movementX);
      return this.pan(-event.movementX / this.box.clientWidth);
    };
    this.canvas.onpointerleave = hideTooltip;
    this.canvas.onclick = event => {
      const { heading } = this.hit(event);
      if (!heading || dragged > 3) return;
      heading.folded = !heading.folded;
      this.arrange();
    };
    this.canvas.ondblclick = event => {
      const { slice } = this.hit(event);
      if (slice) this.show(slice.start, slice.end);
    };
    this.canvas.addEventListener("wheel", event => {
      if (event.ctrlKey || event.metaKey)
        this.zoom(Math.exp(event.deltaY / 200), event.offsetX / this.box.clientWidth);
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(event.deltaX / this.box.clientWidth);
      else return;
      event.preventDefault();
    }, { passive: false });
  }

  listenToControls() {
    const keys = { w: () => this.zoom(0.7), s: () => this.zoom(1 / 0.7), a: () => this.pan(-0.15),
      d: () => this.pan(0.15) };
    this.box.onkeydown = event => {
      if (keys[event.key] && !event.ctrlKey && !event.metaKey) keys[event.key]();
    };
    this.box.onscroll = this.redraw;
    addEventListener("resize", this.redraw);
    byId("zoom-in").onclick = () => this.zoom(0.5);
    byId("zoom-out").onclick = () => this.zoom(2);
    byId("zoom-reset").onclick = () => this.show(0, this.length);
    byId("find").oninput = event => {
      const wanted = event.target.value.toLowerCase();
      this.matches = wanted ? this.names.map(name => name.toLowerCase().includes(wanted)) : null;
      this.redraw();
    };
  }
}
