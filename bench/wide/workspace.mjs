// The first and later calls of each tool of the workspace. The fake model answers a tool's own requests at once.
import { dirname } from 'node:path';
import { BARS, docx, report, xlsx } from '../../tests/support/documents.mjs';
import { withBrowser } from '../browser.mjs';
import { button, pick } from '../intab.mjs';
import { costOf, median, timed } from '../measure.mjs';
import { photo, timeCall, withFiles } from './files.mjs';

const LATER_CALLS = 5;
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const sentence = (n) => `Sentence ${n} says that the results of unit ${(n * 7919) % 1000} were reviewed by the committee in its meeting.`;
const command = (text, expected = '') => ['run_command', { command: `${text} && echo fine` }, `${expected}fine`];
const idle = (page) => page.waitForFunction(() => !document.querySelector('aside').textContent.includes('Working…'), null, { polling: 20 });

/** Uploads what `make` gives, and times each of its calls, by name. */
const measured = (make) => (c, fake, scale) => withBrowser(async (session) => {
  const { page } = session;
  const { size, files, calls, folder, after } = await make(scale, page);
  page.setDefaultTimeout(60_000);
  await c.open(page);
  await button(page, 'Files').click();
  await idle(page);
  const upload = await withFiles(files, (paths) => costOf(session, async () => {
    const [input, picked] = folder ? ['aside input[type=file] ~', [dirname(dirname(paths[0]))]] : ['aside', paths];
    return { ms: await timed(() => pick(session, input, picked).then(() => page.locator('aside li').first().waitFor()).then(() => idle(page))) };
  }));
  const { longestMs, found } = await costOf(session, async () => {
    const all = {};
    for (const [name, call] of Object.entries(calls)) {
      const taken = [];
      for (let n = 0; n <= LATER_CALLS; n++) taken.push(await timeCall(c, fake, page, ...call));
      Object.assign(all, { [`${name} first`]: taken[0], [`${name} later`]: median(taken.slice(1)) });
      // The open panel lies over it.
      await button(page, 'New chat').dispatchEvent('click');
    }
    return { found: { ...all, ...(await after?.()) } };
  });
  return { size, uploadMs: upload.ms, uploadLongestMs: upload.longestMs, longestMs, ...found };
});

export const projectTools = measured((scale, page) => {
  const spec = JSON.stringify({ mark: 'line', encoding: { x: { field: 'x', type: 'quantitative' }, y: { field: 'y', type: 'quantitative' } } });
  const count = 1000 * scale;
  return {
    size: `${count} files`,
    folder: true,
    files: [...times(count, (n) => [`p/d${n % 50}/f${n}.txt`, times(20, (line) => sentence(20 * n + line)).join('\n')]), ['p/points.csv', `x,y\n${times(count, (n) => `${n},${n % 97}`).join('\n')}`]],
    calls: {
      echo: command('echo a', 'a\\n'),
      write: command('echo a >> log.txt'),
      python: command('python -c "print(1)"', '1\\n'),
      numpy: command('python -c "import numpy; print(numpy.ones(3).sum())"', '3.0\\n'),
      grep: command('grep -rl "Sentence 19999 " .', 'f999.txt\\n'),
      search_files: ['search_files', { query: 'Sentence 19999 ' }, 'f999.txt'],
      'git commit': command('git init -q; echo a >> log.txt; git add -A; git commit -qm a'),
      'git status': command('git status -s'),
      plot: command(`echo '${spec}' | plot - points.csv -o /tmp/a.png`),
    },
    after: async () => ({ zipMs: await timed(() => Promise.all([page.waitForEvent('download'), button(page, 'Download all as a zip').click()])) }),
  };
});

const documentCalls = (a, b, query, changed) => ({
  read_file: ['read_file', { path: a, limit: 5 }, '['],
  search_document: ['search_document', { path: a, query }, query],
  extract_tables: ['extract_tables', { path: a }, 'tables/'],
  compare_documents: ['compare_documents', { path_a: a, path_b: b }, changed],
});

export const pdfTools = measured((scale) => {
  const table = (n, change) => times(6, (row) => [`Item ${n}.${row}`, `${n * row + (n === 7 ? change : 0)}`, `${row}%`]);
  const file = (change) => report(times(50 * scale, (n) => [...times(40, (line) => sentence(40 * n + line)), [`Table ${n}`, 'Sum', 'Share'], ...table(n, change), ...(n === 3 ? [BARS] : [])]));
  const calls = { ...documentCalls('a.pdf', 'b.pdf', 'Sentence 1999 ', '14 → 15'), extract_charts: ['extract_charts', { path: 'a.pdf' }, 'page 4'] };
  return { size: `${50 * scale} pages`, files: [['a.pdf', file(0)], ['b.pdf', file(1)]], calls };
});

export const sheetTools = measured((scale) => {
  const row = (change) => (n) => [`order${n}x`, [45_000 + (n % 999), 'yyyy-mm-dd'], `Region ${n % 12}`, n === 7 ? 14 + change : n % 50, [n * 1.37, '#,##0.00']];
  const file = (change) => xlsx({ Orders: [['Id', 'Day', 'Region', 'Count', 'Sum'], ...times(10_000 * scale, row(change))] });
  return { size: `${10_000 * scale} rows`, files: [['a.xlsx', file(0)], ['b.xlsx', file(1)]], calls: documentCalls('a.xlsx', 'b.xlsx', 'order9999x', '14 → 15') };
});

export const wordTools = measured((scale) => {
  const file = (change) => docx([...times(2000 * scale, sentence), [['Item', 'Sum'], ['Rent', 14 + change]]]);
  return { size: `${2000 * scale} paragraphs`, files: [['a.docx', file(0)], ['b.docx', file(1)]], calls: documentCalls('a.docx', 'b.docx', 'Sentence 1999 ', '14 → 15') };
});

export const pictureTools = measured(async (scale, page) => {
  const jpeg = Buffer.from(await page.evaluate(photo), 'base64');
  return {
    size: `${scale} of 12 megapixels`,
    files: times(scale, (n) => [`${n}.jpg`, Buffer.concat([jpeg, Buffer.from([n])])]),
    calls: {
      analyze_image: ['analyze_image', { image_path: '0.jpg', region: { x: 0, y: 0, width: 1000, height: 1000 } }, '4032×3024'],
      extract_text_from_image: ['extract_text_from_image', { image_path: '0.jpg' }, 'short answer'],
      search_similar_images: ['search_similar_images', { query: 'answer' }, '0.jpg: '],
    },
  };
});
