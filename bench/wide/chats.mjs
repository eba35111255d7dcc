// Long chats, many chats, long runs and a second visit.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { withBrowser } from '../browser.mjs';
import { HISTORY_TURNS, LAST_WORD, turnMark } from '../content.mjs';
import { archive, button, importFile, serve } from '../intab.mjs';
import { costOf, metrics, settle, timed, usable } from '../measure.mjs';
import { history, slowVisit } from '../workloads.mjs';

const TURNS_EACH = 5;

async function seed(session, turns) {
  await importFile(session, archive(1, turns));
  await settle(session.cdp);
  return () => session.page.reload({ waitUntil: 'commit' });
}

export async function longChat(c, fake, scale) {
  const { usableMs, openCpuMs, cpuMs, longestMs } = await history(HISTORY_TURNS * scale)({ ...c, seed }, fake);
  return { size: `${2 * HISTORY_TURNS * scale} messages`, openMs: usableMs, openCpuMs, streamCpuMs: cpuMs, longestMs };
}

export const manyChats = (c, _, scale) => withBrowser(async (session) => {
  const [{ page }, chats] = [session, 200 * scale];
  const [file, list] = [archive(chats, TURNS_EACH), page.getByRole('navigation').locator('a')];
  await c.open(page);
  await button(page, 'Import').waitFor();
  const importMs = await timed(() => importFile(session, file));
  await page.reload({ waitUntil: 'commit' });
  const openMs = await usable(page, `Chat ${chats - 1}`);
  const { searchMs, exportMs, longestMs } = await costOf(session, async () => ({
    // Only the oldest chat has it, and that one is searched last.
    searchMs: await timed(async () => {
      await page.getByRole('searchbox').fill(turnMark(1));
      await page.waitForFunction((mark) => probe.has(mark), turnMark(1));
    }),
    exportMs: await timed(() => Promise.all([page.waitForEvent('download'), button(page, 'Export all').click()])),
  }));
  if ((await list.count()) !== 1) throw new Error('the search found the wrong chats');
  return { size: `${chats} chats`, importMs, openMs, searchMs, exportMs, longestMs };
});

export const secondVisit = (c) => withBrowser(async (session) => {
  await c.open(session.page);
  await usable(session.page);
  await settle(session.cdp);
  await session.page.goto('about:blank');
  const { usableMs, answerMs } = await slowVisit(c, session);
  const fetchedKB = await session.page.evaluate(() => performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0) / 1000);
  return { usableMs, answerMs, fetchedKB };
});

/** In the page, before its scripts: keeps hold of the app's WebAssembly memory. */
function watchWasm() {
  const { instantiateStreaming } = WebAssembly;
  WebAssembly.instantiateStreaming = async (...args) => (window.wasm = await instantiateStreaming(...args));
}

export const longRun = (c, fake, scale) => withBrowser(async ({ browser, page, cdp }) => {
  const [steps, server, requests] = [50 * scale, await serve(fake, 'run_steps = 1000'), []];
  await page.addInitScript(watchWasm);
  await page.goto(server.url);
  fake.call = c.call;
  fake.on('request', (request) => requests.push(request));
  const before = await settle(cdp);
  await Promise.all([once(fake, 'finished'), c.send(page, `bench loop ${steps}`)]);
  await page.evaluate((word) => probe.shown(word), LAST_WORD);
  await cdp.send('HeapProfiler.collectGarbage');
  const after = await metrics(cdp);
  server.stop();
  const { processInfo } = await (await browser.newBrowserCDPSession()).send('SystemInfo.getProcessInfo');
  const privateMB = ({ id }) => readFileSync(`/proc/${id}/status`, 'utf8').match(/RssAnon:\s+(\d+)/)[1] * 1.024e-3;
  return {
    size: `${steps} steps`,
    cpuPerStepMs: ((after.TaskDuration - before.TaskDuration) * 1000) / steps,
    lastGapMs: Math.min(...requests.slice(-5).map((request, i) => request.arrived - requests.at(i - 6).ended)),
    heapMB: after.JSHeapUsedSize / 1e6,
    wasmMB: await page.evaluate(() => wasm.instance.exports.memory.buffer.byteLength / 1e6),
    rendererMB: Math.max(...processInfo.filter(({ type }) => type === 'renderer').map(privateMB)),
  };
});
