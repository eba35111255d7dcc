// The instruments that the workloads share.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { WORK } from './build.mjs';

export const median = (list) => {
  const sorted = list.toSorted((a, b) => a - b);
  return (sorted[(list.length - 1) >> 1] + sorted[list.length >> 1]) / 2;
};
export const metrics = async (cdp) => Object.fromEntries((await cdp.send('Performance.getMetrics')).metrics.map((m) => [m.name, m.value]));
export const screenshot = (page, name) => page.screenshot({ path: join(WORK, 'shots', `${name}.png`) });
export const usable = (page, text) => page.evaluate((text) => probe.usable(text), text);

/** Waits, 10 s at most, for the main thread to go quiet, so that deferred work is counted. */
export async function settle(cdp) {
  let now = await metrics(cdp);
  for (let i = 0, before; i < 25; i++) {
    await sleep(400);
    [before, now] = [now, await metrics(cdp)];
    if (now.TaskDuration - before.TaskDuration < 0.01) break;
  }
  return now;
}

/** CPU milliseconds of the longest task on the busiest renderer main thread. */
function longestTask(trace) {
  const events = JSON.parse(trace).traceEvents;
  const threads = events.filter((e) => e.args?.name === 'CrRendererMain')
    .map(({ pid, tid }) => events.filter((e) => e.pid === pid && e.tid === tid && e.tdur && e.name.endsWith('RunTask')).map((e) => e.tdur));
  const sum = (list) => list.reduce((a, b) => a + b, 0);
  return threads.sort((a, b) => sum(b) - sum(a))[0].reduce((a, b) => Math.max(a, b)) / 1000;
}

/** Does some work, and gives its result beside what it cost the page, deferred work included. */
export async function costOf({ browser, page, cdp }, work) {
  const before = await settle(cdp);
  await browser.startTracing(page, { categories: ['toplevel'] });
  const figures = await work();
  const after = await settle(cdp);
  const longestMs = longestTask(await browser.stopTracing());
  const spent = (name) => (after[name] - before[name]) * 1000;
  return { cpuMs: spent('TaskDuration'), layoutMs: spent('LayoutDuration'), processMs: spent('ProcessTime'), longestMs, ...figures };
}

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}
