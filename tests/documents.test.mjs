// The document tools and the image tools.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { chromium } from 'playwright-core';
import { sniffImage } from './strict-api/rules.mjs';
import { App, LAUNCH, journey } from './support/app.mjs';
import { BARS, LOCKED, SCAN, docx, report, xlsx } from './support/documents.mjs';
import { drawn, noisePng, times } from './support/fixtures.mjs';
import { publicTable, serve, until } from './support/server.mjs';

/** Has the model call a tool that consults it, with these answers. Returns the result, and the size of each picture that was shown. */
async function consult(app, name, input, ...answers) {
  const before = app.api.requests.length;
  await app.ask(`use ${name}`, { calls: [[name, input]] }, ...answers.map((text) => ({ text })), { text: 'Done.' });
  const blocks = app.api.requests.slice(before + 1, -1).flatMap(({ body }) => body.messages[0].content);
  const sizes = blocks.filter(({ source }) => source).map(({ source }) => sniffImage(Buffer.from(source.data, 'base64')));
  return [app.blocks('tool_result').at(-1).content, sizes.map(({ width, height }) => `${width}×${height}`)];
}

/** As Chromium prints it, with its fonts inside. */
async function printed(app, html) {
  const page = await app.page.context().newPage();
  await page.setContent(`<style>td, th { padding: 3px 14px } td + td { text-align: right } .ruled * { border: 1px solid } table { border-collapse: collapse; margin: 24px 0 }</style>${html}`);
  return page.pdf().finally(() => page.close());
}

const table = (rows, kind = '') => `<table class="${kind}">${rows.map((cells) => `<tr>${cells.map((cell) => `<td>${cell}`).join('')}`).join('')}</table>`;

journey('an analyst asks what changed between two quarterly reports', async (app) => {
  const quarter = (name, outlook, rows) => printed(app, `<h1>Report</h1><p style="width: ${name === 'Q2' ? 500 : 380}px">The company makes fine instruments for offices, and sells them in many countries through its own shops. ${outlook} Staff numbers did not change during the quarter.</p>
    ${table([['Region', name, 'Margin'], ...rows], 'ruled')}<p style="break-before: page">Costs follow.</p>${table([['Item', 'Cost'], ['Rent', '$1,200'], ['Travel', name === 'Q2' ? '(35)' : '(48)']])}`);
  await app.attach({
    'q2.pdf': await quarter('Q2', 'We expect growth of 4%.', [['North<br>America', '1,200', '31%'], ['Asia', '800', '28%']]),
    'q3.pdf': await quarter('Q3', 'We expect growth of 6%.', [['Europe', '90', ''], ['North<br>America', '1,350', '31%'], ['Asia', '800', '28%']]),
  });
  const calls = [['compare_documents', { path_a: 'q2.pdf', path_b: 'q3.pdf' }], ['extract_tables', { path: 'q3.pdf' }], ['run_command', { command: 'cat tables/*' }]];
  await app.ask('What changed?', { calls }, { text: 'North America grew.' });
  const [changes, tables, csv] = app.blocks('tool_result').map(({ content }) => content);
  assert.deepEqual(changes.trim().split('\n'), [
    'From q2.pdf to q3.pdf: 4 changes in tables, 1 in the text.',
    'page 1: column "Q2" is now "Q3"',
    'page 1: row added: Europe | 90 | ',
    'page 1: North America / Q3: 1,200 → 1,350',
    'page 2: Travel / Cost: (35) → (48)',
    '- page 1: We expect growth of 4%.',
    '+ page 1: We expect growth of 6%.',
  ]);
  assert.match(tables, /^tables\/q3-1-page-1.csv: page 1, 4 rows.*tables\/q3-2-page-2.csv/s);
  assert.equal(csv, 'Region,Q3,Margin\nEurope,90,\nNorth America,"1,350",31%\nAsia,800,28%\nItem,Cost\nRent,"$1,200"\nTravel,(48)\n');
  assert.equal(app.api.requests.length, 2);
});

journey('a long PDF is searched and read by page, and its scans and charts are looked at', async (app) => {
  const pages = times(60, (n) => [`This is page number ${n + 1}.`]);
  Object.assign(pages, { 29: ['서울의 매출은 크게 증', '가했습니다', 'An inter-', 'national deal'], 40: [SCAN], 50: ['Sales', BARS] });
  await app.attach({ 'long.pdf': report(pages) });
  await app.sees('60 pages', app.page);
  assert.match(await app.call('search_document', { path: 'long.pdf', query: '증가' }), /^page 30: 서울의 매출은.*Left out: 1 scanned page/s);
  assert.equal(app.blocks('document').length, 0);
  assert.match(await app.call('search_document', { path: 'long.pdf', query: 'INTERNATIONAL deal' }), /^page 30: /);
  const [{ text }, scan, ...more] = await app.call('read_file', { path: 'long.pdf', offset: 40, limit: 2 });
  assert.match(text, /^\[page 40]\nThis is page number 40\.\n\[page 41]\n.*scan.*offset 42/s);
  assert.deepEqual([scan.type, more], ['image', []]);

  const [charts, shown] = await consult(app, 'extract_charts', { path: 'long.pdf' }, 'No chart.', 'Q1,~90');
  assert.match(charts, /estimates.*\[page 51: estimates]\nQ1,~90/s);
  assert.equal(shown.length, 2);
  assert.match((await consult(app, 'extract_tables', { path: 'long.pdf', pages: '41' }, 'a\tb\n1\t2'))[0], /a,b\n1,2.*a model read/s);
  await app.page.reload();
  await app.ask('and after a reload?', { status: 400, message: 'Could not process image' }, { text: 'Without it.' });
  await app.sees('goes on without long.pdf');
});

journey('a table keeps its columns on a page where one is empty', async (app) => {
  await app.upload({ 'a.pdf': report([[['Day', 'Debit', 'Credit'], ['1', '5', '']], [['2', '', '7'], ['3', '', '8']]]) });
  assert.match(await app.call('extract_tables', { path: 'a.pdf' }), /page 2, 2 rows\n2,,7\n3,,8/);
});

journey('Office files read as they are displayed, and bad ones name their cause', async (app) => {
  const cells = [[46_025, 'd-mmm-yy'], [46_025, 'yyyy"년" m"월" d"일"'], [0.256, '0.0%'], [-1234.5, '"$"#,##0.00;("$"#,##0.00)'], 0.1 + 0.2, [7, '000'], [1.005, '0.00'], [-0.4, '0']];
  const [book, word] = [xlsx({ Notes: [['x']], 매출: [['Title'], [], ['a', 'b', 'c', 'd', 'e', 'f'], cells] }), docx(['One', '\f', '大阪の売上', [['a', 'b'], ['1', '=2']]])];
  await app.attach({ 'b.xlsx': book, 'w.docx': word });
  assert.match(await app.call('search_document', { path: 'b.xlsx', query: '25.6%' }), /^sheet "매출", row 4 \(offset 6\): 3-Jan-26 \| 2026년 1월 3일 \| 25\.6% \| \(\$1,234\.50\) \| 0\.3 \| 007 \| 1\.01 \| 0\n$/);
  assert.match(await app.call('read_file', { path: 'b.xlsx', offset: 6 }), /^3-Jan-26/);
  assert.match(await app.call('search_document', { path: 'w.docx', query: '売上' }), /^page 2 .*大阪の売上/);
  assert.match(await app.call('extract_tables', { path: 'w.docx' }), /a,b\n1,'=2/);

  await app.upload(Object.fromEntries([1_200_400, 1_249_000].map((sum, n) => [`${n}.xlsx`, xlsx({ S: [['Item', 'Sum'], ['Sales', [sum, '0.0,,"M"']]] })])));
  assert.match(await app.call('compare_documents', { path_a: '0.xlsx', path_b: '1.xlsx' }), /Sales \/ Sum: 1200400 → 1249000, both shown as 1\.2M/);

  const compound = Buffer.concat([Buffer.from('d0cf11e0a1b11ae1', 'hex'), Buffer.alloc(600)]);
  const bad = { 'cut.xlsx': book.subarray(0, -90), 'cut.pdf': report([['x']]).slice(0, -40), 'locked.pdf': report([['x']], LOCKED), 'locked.docx': compound };
  await app.upload(bad);
  for (const path of Object.keys(bad)) assert.match(await app.call('read_file', { path }), path.startsWith('cut') ? /damaged/ : /encrypted/, path);
});

journey('pictures are zoomed, read and found, and all of it is paid for', async (app) => {
  await app.upload({ 'big.png': noisePng(3000), 'fox.jpg': await drawn(app.page, 'image/jpeg', 300, 200) });
  const [answer, zoomed] = await consult(app, 'analyze_image', { image_path: 'big.png', region: { x: 2000, y: 2500, width: 900, height: 900 } }, 'A dot.');
  assert.deepEqual([answer, zoomed], ['A dot.\n[The whole of big.png is 3000×3000.]', ['900×500']]);
  assert.deepEqual((await consult(app, 'analyze_image', { image_path: 'big.png', region: [0, 0, 0.5, 0.25] }, 'Noise.'))[1], ['1500×750']);
  assert.deepEqual(await consult(app, 'extract_text_from_image', { image_path: 'fox.jpg' }, '안녕'), ['안녕', ['300×200']]);
  assert.equal((await consult(app, 'search_similar_images', { query: 'foxes' }, '1: Static', '1: A red fox, foxes'))[0], 'fox.jpg: A red fox, foxes\n');
  await app.upload({ tall: await drawn(app.page, 'image/png', 1000, 6000) });
  assert.deepEqual((await consult(app, 'extract_text_from_image', { image_path: 'tall' }, 'Text'))[1], ['1000×2576', '1000×2576', '1000×1008']);
  await app.run('mv big.png moved.png');
  await app.page.reload();
  assert.deepEqual(await consult(app, 'search_similar_images', { query: 'static' }), ['moved.png: Static\n', []]);

  const { entries } = JSON.parse(await app.download('Export all')).chats[0];
  const usd = entries.reduce((sum, { body }) => sum + ((body.reply ?? body.spent)?.usd ?? 0), 0);
  assert.ok(Math.abs(usd - app.server.money()[0]) < 0.0001, `${usd} in the chat, ${app.server.money()} in the ledger`);
});

journey("a tool's own requests pass the public proxy, and count toward the run's limits", { config: `[limits]\nrun_steps = 3\n${publicTable('anyone')}` }, async (app) => {
  await app.upload(Object.fromEntries(times(4, (n) => [`${n}.png`, noisePng(20, n)])));
  await app.ask('find', { calls: [['search_similar_images', { query: 'cat' }]] }, { text: 'A cat' }, { text: 'A dog' });
  await app.sees('limit of 3 steps');
  await app.runs(() => app.click('Continue'), { text: 'Found.' });
  assert.match(app.blocks('tool_result')[0].content, /^0.png: A cat\n\[Not searched: 2 pictures\. Paused at the limit/);
});

test('a screenshot is sent only after the user has seen it', { timeout: 180_000 }, async (t) => {
  const browser = await chromium.launch({ ...LAUNCH, args: [...LAUNCH.args, '--use-fake-ui-for-media-stream', '--use-fake-device-for-media-stream'] });
  t.after(() => browser.close());
  const app = new App(await browser.newPage(), await serve(t));
  await app.page.goto(app.server.url);
  for (const answer of ['Deny', 'Allow']) {
    await app.runs(async () => {
      await app.send('look');
      await app.click('Allow');
      await until(() => app.log.getByRole('img', { name: 'The screenshot' }).evaluate((image) => image.naturalWidth === 100));
      await app.click(answer);
    }, { calls: [['capture_screenshot', { region: { x: 0, y: 0, width: 100, height: 50 } }]] }, { text: 'Done.' });
    assert.equal(JSON.stringify(app.sent).includes('"base64"'), answer === 'Allow');
  }
  assert.equal(await app.run('ls | wc -l'), '1');
  assert.deepEqual([app.errors, app.api.violations], [[], []]);
});
