// The chart in docs/performance.md: a panel of bars for each headline figure.

const PANELS = [
  ['A stream 48 KB', 'cpuMs', 'Stream a 48 KB reply', 'main-thread CPU, ms'],
  ['C history', 'cpuMs', 'Stream into 1,000 messages', 'main-thread CPU, ms'],
  ['B load', 'usableMs', 'Cold load: typing works', 'ms'],
  ['B load', 'answerMs', 'Cold load: first answer shown', 'ms'],
  ['C history', 'openCpuMs', 'Open 1,000 messages', 'main-thread CPU, ms'],
  ['D loop, 5 images, no threads', 'cpuPerStepMs', 'A tool step with five images, no threads', 'renderer CPU, ms'],
  ['D loop, 5 images', 'uploadedKB', '30 tool steps with five images', 'KB uploaded'],
  ['E proxy', 'cpuUsPerReq', 'A request through the proxy', 'CPU, µs'],
];
const [WIDTH, LABEL, BAR, ROW] = [440, 160, 210, 20];

function panel(table, [, figure, title, unit]) {
  const bars = Object.entries(table).filter(([, row]) => figure in row).map(([name, row]) => [name, row[figure]]).toSorted((a, b) => a[1] - b[1]);
  const rows = bars.map(([name, value], index) => {
    const [y, width] = [30 + index * ROW, Math.max(1, Math.round((value / bars.at(-1)[1]) * BAR))];
    return `<g class="${name}"><text x="${LABEL - 8}" y="${y + 11}" text-anchor="end">${name}</text><rect x="${LABEL}" y="${y}" width="${width}" height="14" rx="2"/><text x="${LABEL + width + 6}" y="${y + 11}">${value.toLocaleString('en')}</text></g>`;
  });
  return { height: 50 + bars.length * ROW, svg: `<text y="16"><tspan class="title">${title}</tspan><tspan dx="8">${unit}</tspan></text>${rows.join('')}` };
}

export function chart(medians) {
  const panels = PANELS.filter(([title]) => medians[title]).map((one) => panel(medians[one[0]], one));
  let top = 16;
  const placed = panels.map(({ svg, height }, index) => {
    const group = `<g transform="translate(${20 + (index % 2) * WIDTH} ${top})">${svg}</g>`;
    if (index % 2 || index === panels.length - 1) top += Math.max(height, panels[index - (index % 2)].height);
    return group;
  });
  const style = 'svg{background:#fff;font:12px system-ui,sans-serif}text{fill:#5b666a}rect{fill:#aab4b8}.floor rect{fill:#dfe3e3}.intab *{fill:#0b7a6b;font-weight:700}.title{fill:#1a1f21;font-size:13px;font-weight:600}';
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${2 * WIDTH + 20} ${top}" role="img"><title>intab beside its rivals. Shorter is better.</title><style>${style}</style>\n${placed.join('\n')}\n</svg>\n`;
}
