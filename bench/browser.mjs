// A fresh Chromium per measurement, in which no host but loopback resolves.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { WORK } from './build.mjs';

export const CHROMIUM = process.env.CHROMIUM ?? 'chromium';
const FLAGS = [
  '--headless', ...(process.getuid() === 0 ? ['--no-sandbox'] : []), '--no-first-run', '--no-proxy-server', '--remote-debugging-port=0', '--window-size=1100,900',
  '--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic', '--disable-extensions',
  '--disable-back-forward-cache', '--disable-renderer-backgrounding', '--disable-dev-shm-usage',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
];

/** Runs in the page before its own scripts. */
function installProbe() {
  const roots = [document.documentElement ?? document];
  const attachShadow = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (init) { return roots[roots.push(attachShadow.call(this, init)) - 1]; };
  const box = () => roots.flatMap((root) => [...root.querySelectorAll('textarea,[contenteditable]')]).find((e) => !e.disabled && !e.readOnly && e.checkVisibility({ visibilityProperty: true }));
  const later = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  window.probe = {
    has: (text) => [document.body, ...roots].some((root) => root?.textContent?.includes(text)),
    bytes: (until = Infinity) => [...performance.getEntriesByType('navigation'), ...performance.getEntriesByType('resource')]
      .filter((e) => e.responseEnd <= until && !e.name.includes('/v1/messages')).reduce((sum, e) => sum + e.encodedBodySize, 0),
    /** Milliseconds from navigation until `text` is shown. */
    async shown(text) {
      while (!probe.has(text)) await later(5);
      return performance.now();
    },
    /** Milliseconds from navigation until `text` is shown and a character typed in the composer is painted. */
    async usable(text) {
      while (!box() || (text && !probe.has(text))) await later(10);
      box().focus();
      if (!document.execCommand('insertText', false, 'x')) throw new Error('the composer refused input');
      await new Promise(requestAnimationFrame);
      await later(0);
      return performance.now();
    },
  };
}

/** Calls use({ browser, page, cdp, connect }), and always ends the browser it started. */
export async function withBrowser(use, limitMs = 150_000) {
  const profile = mkdtempSync(join(WORK, 'profile-'));
  const child = spawn(CHROMIUM, [...FLAGS, `--user-data-dir=${profile}`, 'about:blank'], { stdio: ['ignore', 'ignore', 'pipe'], detached: true });
  const exited = once(child, 'exit');
  const kill = () => process.kill(-child.pid, 'SIGKILL');
  process.once('exit', kill);
  let timer;
  const limit = new Promise((_, reject) => (timer = setTimeout(() => reject(new Error(`over ${limitMs / 1000} s`)), limitMs)));
  async function session() {
    const endpoint = await new Promise((resolve) => child.stderr.on('data', (data) => /ws:\/\/\S+/.test(data) && resolve(`${data}`.match(/ws:\/\/\S+/)[0])));
    const connect = () => chromium.connectOverCDP(endpoint);
    const browser = await connect();
    const [context] = browser.contexts();
    const page = context.pages()[0] ?? (await context.waitForEvent('page'));
    page.setDefaultTimeout(limitMs);
    page.on('pageerror', (error) => console.error('  page error:', error.message.slice(0, 200)));
    await page.addInitScript(installProbe);
    const cdp = await context.newCDPSession(page);
    await cdp.send('Performance.enable', { timeDomain: 'threadTicks' });
    return use({ browser, page, cdp, connect });
  }
  try {
    return await Promise.race([session(), limit]);
  } finally {
    clearTimeout(timer);
    process.off('exit', kill);
    kill();
    await exited;
    rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
  }
}
