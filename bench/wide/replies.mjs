// Streaming, beyond the usual mix of Markdown.
import { once } from 'node:events';
import { withBrowser } from '../browser.mjs';
import { costOf, screenshot, usable } from '../measure.mjs';
import { SHAPES } from '../shapes.mjs';
import { streamAnswer } from '../workloads.mjs';

const USUAL_BYTES = 5000;

/** Thinking and a call's input are opened, as they cost most then. */
export const shapes = Object.fromEntries(Object.entries(SHAPES).map(([name, { kind }]) => [
  `reply: ${name}`,
  (c, fake, scale) => withBrowser(async (session) => {
    const { page } = session;
    await c.open(page);
    await usable(page);
    const unfold = async () => kind && page.locator('summary').click();
    const [{ cpuMs, processMs, longestMs }] = await Promise.all([streamAnswer(c, fake, session, USUAL_BYTES * scale, name), unfold()]);
    await screenshot(page, `W-${name}`);
    return { size: `${(USUAL_BYTES * scale) / 1000} KB`, cpuMs, processMs, longestMs };
  }),
]));

export const inWidget = (c, fake, scale) => withBrowser(async (session) => {
  const frame = session.page.frameLocator('iframe');
  await session.page.goto(c.widgetUrl);
  await session.page.getByRole('button', { name: 'Open chat' }).click();
  const framed = { ...c, composer: () => c.composer(frame), transcript: () => c.transcript(frame) };
  const { cpuMs, processMs, longestMs, lagMs } = await streamAnswer(framed, fake, session, USUAL_BYTES * scale);
  return { size: `${(USUAL_BYTES * scale) / 1000} KB`, cpuMs, processMs, longestMs, lagMs };
});

/** In the page: in how many frames of the next two seconds the text has grown. */
async function framesWithNewText(log) {
  let [frames, length] = [0, log.textContent.length];
  for (const end = performance.now() + 2000; (await new Promise(requestAnimationFrame)) < end; ) {
    frames += log.textContent.length !== length;
    length = log.textContent.length;
  }
  return frames;
}

export const smoothness = (c, fake) => withBrowser(async (session) => {
  await c.open(session.page);
  await usable(session.page);
  const { frames } = await costOf(session, async () => {
    await Promise.all([once(fake, 'request'), c.send(session.page, 'bench stream 10000')]);
    await session.page.waitForTimeout(300);
    return { frames: await c.transcript(session.page).evaluate(framesWithNewText) };
  });
  return { advancesPerSecond: frames / 2 };
});
