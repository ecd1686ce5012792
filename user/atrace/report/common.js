// SPDX-License-Identifier: MIT
// The scripts of a report run as one. Text from a trace reaches the page only through textContent
// and fillText.
/* exported ROW, byId, element, formatDuration, themeColour, nameColour, prepareCanvas, drawBox,
   showTooltip, hideTooltip, oncePerFrame */
"use strict";

const ROW = 17;

function byId(id) {
  return document.getElementById(id);
}

function element(parent, tag, text, className) {
  const child = parent.appendChild(document.createElement(tag));
  if (text !== undefined) child.textContent = text;
  if (className) child.className = className;
  return child;
}

function formatDuration(ns) {
  const units = ["ns", "\u00b5s", "ms", "s"];
  let value = ns;
  let unit = 0;
  for (; unit < 3 && Math.abs(value) >= 999.5; unit++) value /= 1000;
  return `${unit && Math.abs(value) < 100 ? value.toPrecision(3) : Math.round(value)} ${units[unit]}`;
}

function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

// Reds are left to the critical path.
function nameColour(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash, 31) + name.charCodeAt(i) >>> 0;
  return `hsl(${30 + hash % 270}, 50%, 76%)`;
}

function prepareCanvas(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11px monospace";
  context.textBaseline = "middle";
  return context;
}

function drawBox(context, x, y, width, colour, name) {
  const letters = Math.floor((width - 6) / 6.7);
  context.fillStyle = colour;
  context.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);
  if (letters < 3) return;
  context.fillStyle = "#14171c";
  context.fillText(name.length > letters ? `${name.slice(0, letters - 1)}\u2026` : name,
    x + 3, y + ROW / 2 - 1, width - 6);
}

function showTooltip(event, name, details) {
  const tooltip = byId("tooltip");
  tooltip.textContent = `${name.slice(0, 600)}\n${details}`;
  tooltip.hidden = false;
  tooltip.style.left = "0";
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 20))}px`;
  tooltip.style.top = `${Math.min(event.clientY + 16, innerHeight - tooltip.offsetHeight)}px`;
}

function hideTooltip() {
  byId("tooltip").hidden = true;
}

function oncePerFrame(draw) {
  let pending = false;
  return () => {
    if (pending) return;
    pending = true;
    requestAnimationFrame(() => {
      pending = false;
      draw();
    });
  };
}
