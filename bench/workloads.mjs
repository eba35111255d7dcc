// Workloads A to D. Each takes (contestant, fake) and returns one row of figures, or nothing if it does not apply.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { withBrowser } from './browser.mjs';
import { HISTORY_TURNS, LAST_WORD, answer, png, turnMark } from './content.mjs';
import { costOf, median, screenshot, settle, usable } from './measure.mjs';

/** In the page: the time at which `word` is in the transcript. */
const whenShown = (log, word) => new Promise((resolve) => {
  if (log.textContent.includes(word)) return resolve(Date.now());
  const observer = new MutationObserver((records) => {
    const now = Date.now();
    const changed = new Set(records.map((r) => (r.type === 'characterData' ? r.target.parentNode : r.target)));
    if (![...changed].some((node) => node?.textContent.includes(word))) return;
    observer.disconnect();
    resolve(now);
  });
  observer.observe(log, { subtree: true, childList: true, characterData: true });
});

/** In the page: what the Markdown became. */
function inspect(log, counts) {
  const shown = (tag) => [...log.querySelectorAll(tag)].filter((e) => e.checkVisibility());
  const wrong = ['h2', 'ul', 'ol', 'table', 'pre'].filter((tag) => shown(tag).length !== counts[tag]);
  return {
    markdown: wrong.map((tag) => `${tag} ${shown(tag).length}/${counts[tag]}`).join(' ') || 'ok',
    highlighted: shown('pre').some((pre) => new Set([...pre.querySelectorAll('span')].map((s) => `${s.className}${s.style.cssText}`)).size > 3),
  };
}

export async function streamAnswer(c, fake, session, bytes, shape = '') {
  const { page } = session;
  const log = await c.transcript(page).elementHandle();
  await c.composer(page).fill('');
  return costOf(session, async () => {
    const [shown, [request]] = await Promise.all([
      once(fake, 'nearEnd').then(() => log.evaluate(whenShown, LAST_WORD)),
      once(fake, 'finished'),
      c.send(page, `bench stream ${bytes} ${shape}`.trim()),
    ]);
    return { lagMs: shown - request.lastDelta, messagesSent: request.body.messages.length };
  });
}

const stream = (bytes) => (c, fake) => withBrowser(async (session) => {
  const { page } = session;
  await c.open(page);
  await usable(page);
  const row = await streamAnswer(c, fake, session, bytes);
  await screenshot(page, `A${bytes / 1024}-${c.name}`);
  return { ...row, ...(await c.transcript(page).evaluate(inspect, answer(bytes).counts)), fetchedKB: (await page.evaluate(() => probe.bytes())) / 1000 };
}, 300_000);

/** An unthrottled load. Bytes are counted at the network, so that frames, workers and other origins are included. */
const untilIdle = (url) => withBrowser(async ({ page, cdp }) => {
  const sizes = [];
  page.context().on('requestfinished', (request) => request.url().startsWith('http') && sizes.push(request.sizes()));
  await page.goto(url, { waitUntil: 'networkidle' });
  const cpuMs = (await settle(cdp)).TaskDuration * 1000;
  return { idleKB: (await Promise.all(sizes)).reduce((sum, size) => sum + size.responseBodySize, 0) / 1000, requests: sizes.length, cpuMs };
});

/** Opens the page on a slow phone, and sends a message as soon as typing works. */
export async function slowVisit(c, { page, cdp }) {
  await sleep(1000); // the browser's own start-up
  await cdp.send('Network.enable');
  await cdp.send('Network.emulateNetworkConditions', { offline: false, latency: 60, downloadThroughput: 9e6 / 8, uploadThroughput: 9e6 / 8 });
  await cdp.send('Emulation.setCPUThrottlingRate', { rate: 4 });
  await c.open(page);
  const usableMs = await usable(page);
  await page.keyboard.press('Enter');
  const answerMs = await page.evaluate((word) => probe.shown(word), LAST_WORD);
  return { usableMs, answerMs, answerKB: (await page.evaluate((until) => probe.bytes(until), answerMs)) / 1000 };
}

async function load(c) {
  const row = await withBrowser((session) => slowVisit(c, session));
  return { ...row, ...(await untilIdle(c.url)), ...(c.widgetUrl && { closedWidgetKB: (await untilIdle(c.widgetUrl)).idleKB }) };
}

export const history = (turns) => (c, fake) => withBrowser(async (session) => {
  const { page, cdp } = session;
  await c.open(page);
  await usable(page);
  const reopen = await c.seed(session, turns);
  await cdp.send('Performance.disable'); // zeroes the counters
  await cdp.send('Performance.enable', { timeDomain: 'threadTicks' });
  await reopen();
  const usableMs = await usable(page, turnMark(turns));
  const openCpuMs = (await settle(cdp)).TaskDuration * 1000;
  const row = await streamAnswer(c, fake, session, 8192);
  await screenshot(page, `C-${c.name}`);
  return { usableMs, openCpuMs, ...row };
}, 300_000);

const STEPS = 30;
const loop = (images, threads = true) => (c, fake) => (!threads && c.needsThreads ? undefined : withBrowser(async ({ browser, page, connect }) => {
  Object.assign(fake, { threads, call: c.call });
  const rendererCpu = async (browser) => (await (await browser.newBrowserCDPSession()).send('SystemInfo.getProcessInfo'))
    .processInfo.filter((p) => p.type === 'renderer').reduce((sum, p) => sum + p.cpuTime * 1000, 0);
  await c.open(page);
  await usable(page);
  if (images) await c.attach(page, Array.from({ length: images }, (_, i) => ({ name: `${i}.png`, mimeType: 'image/png', buffer: png(i) })));
  await sleep(1500);
  // DevTools copies every request body, which would swamp the gap: hold the first reply and detach.
  const requests = [];
  fake.hold = once(fake, 'release');
  fake.on('request', (request) => requests.push(request));
  await Promise.all([once(fake, 'request'), c.send(page, `bench loop ${STEPS}`)]);
  const before = await rendererCpu(browser);
  await browser.close();
  await sleep(500);
  fake.emit('release');
  await once(fake, 'finished');
  return {
    gapMs: median(requests.slice(1).map((request, i) => request.arrived - requests[i].ended)),
    cpuPerStepMs: ((await rendererCpu(await connect())) - before) / STEPS,
    uploadedKB: requests.reduce((sum, request) => sum + request.bytes, 0) / 1000,
    requests: requests.length,
    imagesSeen: requests.at(-1).user.filter((p) => p.type === 'image').length,
  };
}));

export const workloads = {
  'A stream 8 KB': stream(8192),
  'A stream 48 KB': stream(49152),
  'B load': load,
  'C history': history(HISTORY_TURNS),
  'D loop': loop(0),
  'D loop, 5 images': loop(5),
  'D loop, 5 images, no threads': loop(5, false),
};
