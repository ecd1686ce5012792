// SPDX-License-Identifier: MIT
/* global byId, element, formatDuration, Timeline, FlameGraph, Sheet */

function showAdvice(data, timeline) {
  if (!data.advice.length) element(byId("findings"), "p", data.no_advice);
  for (const finding of data.advice) {
    const card = element(byId("findings"), "article");
    element(card, "h3", `${finding.title}: up to ${formatDuration(finding.max_gain_ns)} ` +
      `(${Math.round(100 * finding.max_gain_share)}%) to gain`);
    element(card, "p", finding.evidence);
    element(card, "p", finding.remedy, "hint");
    const link = element(card, "a", "Show on the timeline");
    link.href = "#timeline";
    link.onclick = () => timeline.show(finding.at_ns - finding.worst_ns, finding.at_ns + 2 * finding.worst_ns);
  }
}

function showSheets(section, sheets) {
  return sheets.map(sheet => new Sheet(byId(section), sheet));
}

function showReport(data) {
  document.title = byId("title").textContent = data.title;
  byId("overview").textContent = `${data.slices} slices over ${formatDuration(data.duration_ns)}` +
    (data.step ? `; critical path and advice for step ${data.step}` : "") +
    (data.dropped_events ? `; dropped events: ${data.dropped_events}` : "");
  if (data.diff) {
    byId("diff").hidden = byId("diff-link").hidden = false;
    byId("diff-about").textContent =
      `Self time ${data.diff.per_step ? "per step" : "in all"}, against ${data.diff.baseline}`;
    showSheets("diff", data.diff.sheets);
  }
  showSheets("tables", data.sheets);
  showAdvice(data, new Timeline(data));
  return new FlameGraph(data);
}

showReport(JSON.parse(byId("data").textContent));
