// Photos, large text files and large requests.
import { on, once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { withBrowser } from '../browser.mjs';
import { WORK } from '../build.mjs';
import { png } from '../content.mjs';
import { button, pick, serve } from '../intab.mjs';
import { costOf, median, timed } from '../measure.mjs';

/** Calls `use` with the paths of these files, which last as long as it does. */
export async function withFiles(files, use) {
  const folder = mkdtempSync(join(WORK, 'files-'));
  for (const [name, bytes] of files) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), bytes);
  }
  return use(files.map(([name]) => join(folder, name))).finally(() => rmSync(folder, { recursive: true }));
}

/** In the page: a 12-megapixel JPEG with grain, as base64. */
export async function photo() {
  const canvas = new OffscreenCanvas(4032, 3024);
  const [context, pixels] = [canvas.getContext('2d'), new ImageData(4032, 3024)];
  for (let i = 0; i < pixels.data.length; i++) pixels.data[i] = i % 4 === 3 ? 255 : 110 + 80 * Math.sin(i / (2e6 + (i % 4) * 1e6)) + Math.random() * 24;
  context.putImageData(pixels, 0, 0);
  return new Uint8Array(await (await canvas.convertToBlob({ type: 'image/jpeg', quality: 0.9 })).arrayBuffer()).toBase64();
}

/** Waits until the files are ready to be sent. */
async function attach(session, files) {
  await pick(session, 'main', files);
  const isReady = (count) => document.querySelectorAll('.pending').length === count && !probe.has('Preparing…');
  await session.page.waitForFunction(isReady, files.length, { polling: 20 });
}

export const photos = (c, _, scale) => withBrowser(async (session) => {
  const [{ page }, count] = [session, 2 * scale];
  const jpeg = Buffer.from(await page.evaluate(photo), 'base64');
  // Bytes after a JPEG's end make it another file.
  const files = Array.from({ length: count }, (_file, n) => [`${n}.jpg`, Buffer.concat([jpeg, Buffer.from([n])])]);
  await c.open(page);
  await button(page, 'Import').waitFor();
  const { readyMs, slowestKeyMs, longestMs } = await withFiles(files, (paths) => costOf(session, async () => {
    const [keys, state] = [[], { isReady: false }];
    const ready = timed(() => attach(session, paths)).finally(() => (state.isReady = true));
    await page.locator('.pending').first().waitFor();
    await c.composer(page).focus();
    while (!state.isReady) {
      keys.push(await timed(() => page.keyboard.press('a').then(() => page.evaluate(() => new Promise(requestAnimationFrame)))));
      await page.waitForTimeout(120);
    }
    return { readyMs: await ready, slowestKeyMs: Math.max(...keys) };
  }));
  return { size: `${count} of ${(jpeg.length / 1e6).toFixed(1)} MB`, readyMs, slowestKeyMs, longestMs };
});

/** From the end of the model's call to the arrival of its result. */
export async function timeCall(c, fake, page, name, input, expected) {
  fake.call = [name, input];
  const [requests, called] = [on(fake, 'request'), once(fake, 'request')];
  await c.send(page, 'bench loop 1');
  for await (const [{ user, arrived }] of requests) {
    const { type, content } = user.at(-1);
    if (type !== 'tool_result') continue;
    if (!JSON.stringify(content).includes(expected)) throw new Error(`${name} gave a wrong result: ${JSON.stringify(content).slice(0, 300)}`);
    await button(page, 'Retry').waitFor();
    return arrived - (await called)[0].ended;
  }
}

const CITY = { 'UTF-8': Buffer.from('서울특별시 종로구'), 'EUC-KR': Buffer.from('bcadbfefc6afbab0bdc320c1beb7ceb1b8', 'hex') };

export const largeFile = (encoding) => (c, fake, scale) => withBrowser(async (session) => {
  const [{ page }, rows] = [session, 50_000 * scale];
  const csv = Buffer.concat(Array.from({ length: rows }, (_, n) => [Buffer.from(`row${n}x,`), CITY[encoding], Buffer.from(`,${n % 977}.50,2027-01-04\n`)]).flat());
  const call = (...given) => timeCall(c, fake, page, ...given);
  await c.open(page);
  await button(page, 'Import').waitFor();
  const [path, last] = ['data.csv', `row${rows - 1}x`];
  const { attachMs, readMs, searchMs, editMs, longestMs } = await withFiles([[path, csv]], (paths) => costOf(session, async () => ({
    attachMs: await timed(() => attach(session, paths)),
    readMs: await call('read_file', { path, offset: rows }, `${last},서울`),
    searchMs: await call('search_files', { query: last }, `${last},서울`),
    editMs: await call('edit_file', { path, old_text: last, new_text: 'last' }, 'Edited'),
  })));
  return { size: `${(csv.length / 1e6).toFixed(1)} MB`, attachMs, readMs, searchMs, editMs, longestMs };
});

export async function largeRequest(_, fake, scale) {
  const server = await serve(fake, 'visitor_day_usd = 1e6\n[public]\nurl = "https://agent.example.com"\naccess = "anyone"');
  const { model, agents } = await (await fetch(`${server.url}api/settings`)).json();
  const image = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: png(1, 499).toString('base64') } };
  const messages = [{ role: 'user', content: Array.from({ length: 3 * scale }, () => image) }];
  const body = Buffer.from(JSON.stringify({ model, max_tokens: 64, stream: true, system: agents[0].prompt, messages }));
  async function medianMs(origin) {
    const times = [];
    const post = async () => (await fetch(new URL('/v1/messages', origin), { method: 'POST', body })).text();
    for (let i = 0; i < 7; i++) times.push(await timed(async () => (await post()).includes('message_stop') || Promise.reject(new Error('refused'))));
    return median(times);
  }
  try {
    const [directMs, cpuBefore] = [await medianMs(fake.url), server.cpuMs()];
    const addedMs = (await medianMs(server.url)) - directMs;
    return { size: `${(body.length / 1e6).toFixed(0)} MB`, directMs, addedMs, cpuMs: (server.cpuMs() - cpuBefore) / 7, peakMB: server.peakMB() };
  } finally {
    server.stop();
  }
}
