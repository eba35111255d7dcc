// An adapter says where a contestant lives and how a user operates it.
import { setTimeout as sleep } from 'node:timers/promises';

/** The product's contract: a textbox named "Message", Enter sends, a transcript with role=log. */
export const contract = {
  workloads: 'ABCD',
  call: ['ping', {}],
  composer: (page) => page.getByRole('textbox', { name: 'Message', exact: true }),
  transcript: (page) => page.locator('[role=log]'),
  open(page, query = '') { return page.goto(this.url + query, { waitUntil: 'commit' }); },
  attach: (page, files) => page.locator('input[type=file]').first().setInputFiles(files),
  async send(page, text) {
    await this.composer(page).fill(text);
    await sleep(100);
    await page.keyboard.press('Enter');
  },
};
export const attachBy = (button) => async (page, files) => {
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), button(page).click()]);
  await chooser.setFiles(files);
};

/** Peer pages are handed the same conversation as JSON. */
const peer = { ...contract, workloads: 'ABC', seed({ page }) { return () => this.open(page, '?history'); } };
const deepChat = {
  ...peer, workloads: 'ABCD', widget: '?closed', composer: (page) => page.locator('#text-input'), transcript: (page) => page.locator('#messages'),
  attach: attachBy((page) => page.locator('#upload-images-icon')),
};
const aui = { ...peer, tailwind: 'assistant-ui.css', flags: { VIRTUAL: false } };

export const peers = (origin) => [
  { ...peer, name: 'floor', entry: 'floor.js', workloads: 'ABCD' },
  { ...deepChat, name: 'deep-chat', entry: 'deep-chat.js', flags: { TUNED: false } },
  { ...deepChat, name: 'deep-chat-tuned', entry: 'deep-chat-hljs.js', flags: { TUNED: true } },
  { ...aui, name: 'aui-markdown', entry: 'aui-markdown.jsx' },
  { ...aui, name: 'aui-streamdown', entry: 'aui-streamdown.jsx' },
  { ...aui, name: 'aui-virtual', entry: 'aui-streamdown.jsx', flags: { VIRTUAL: true }, workloads: 'C' },
  { ...peer, name: 'pi-web-ui', entry: 'pi-web-ui.js', workloads: 'ABCD', composer: (page) => page.locator('message-editor textarea'), transcript: (page) => page.locator('agent-interface') },
  { ...peer, name: 'anthropic-sdk', entry: 'anthropic-sdk.js', flags: { THREAD: true }, workloads: 'D', needsThreads: true },
  { ...peer, name: 'anthropic-sdk-nothread', entry: 'anthropic-sdk.js', flags: { THREAD: false }, workloads: 'D' },
  { ...peer, name: 'vercel-ai', entry: 'vercel-ai.js', workloads: 'D' },
].map((c) => {
  const url = `${origin}/${c.name}/index.html`;
  return { ...c, url, widgetUrl: c.widget && url + c.widget };
});
