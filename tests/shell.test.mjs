// Commands, Python and plots, and the walls of their sandbox.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { sniffImage } from './strict-api/rules.mjs';
import { App, journey } from './support/app.mjs';
import { zip } from './support/documents.mjs';
import { listen, serve, until } from './support/server.mjs';

const python = (code) => `python - <<'EOF'\n${code}\nEOF`;

journey('the user runs commands without the model, which later hears of them', async (app) => {
  await app.call('write_file', { path: 'a.txt', content: 'b\na\n' });
  const before = app.api.requests.length;
  assert.equal(await app.run('mkdir out; sort a.txt | tee b.txt; rm a.txt; echo oops >&2; exit 3'), 'a\nb\noops\n[Exit code 3]');
  await app.page.reload();
  assert.equal(await app.run('ls -F'), 'b.txt\nout/');
  assert.equal(app.api.requests.length, before);
  assert.equal(await app.call('read_file', { path: '/workspace/b.txt' }), 'a\nb\n');
  assert.match(JSON.stringify(app.sent.messages), /!ls -F.*b\.txt\\nout/);

  await app.click('Files');
  await app.button('Undo').first().click();
  await app.button('Delete a.txt').waitFor();
  assert.equal(await app.run('ls; cat a.txt'), 'a.txt\nb\na');
});

journey('an agent without the shell gets a leading ! as text', { config: 'agent = "a"', files: { 'agents/a.md': '---\nname: a\ntools: [calculate]\n---\nHi.' } }, async (app) => {
  await app.ask('!ls', { text: 'No.' });
  assert.deepEqual(app.blocks('text').map(({ text }) => text), ['!ls']);
});

journey('output streams, and Stop ends even code that never yields, keeping nothing', async (app) => {
  for (const command of ['touch a; echo started; while :; do :; done', python('open("a", "w").close()\nprint("started")\nwhile True: pass')]) {
    app.api.script({ calls: [['run_command', { command }]] });
    await app.send('go');
    await app.sees('started', app.log.locator('.output'));
    await app.click('Stop');
    await app.rests();
    assert.equal(await app.run('ls; echo next'), 'next');
  }
});

journey('endless loops, bombs and floods end with their cause', { config: '[limits]\ncommand_seconds = 2' }, async (app) => {
  assert.match(await app.run('touch a; echo so far; while :; do :; done'), /^so far\n.*more than 2 seconds.*None of its changes/);
  assert.match(await app.run('touch a; f() { f; }; f'), /was ended.*None of its changes/);
  assert.equal(await app.run('ls'), '(no output)');
});

journey('Python survives bombs, floods and crashes', async (app) => {
  assert.match(await app.run(python('a = []\nwhile True: a.append(bytearray(1 << 28))')), /MemoryError\n\[Exit code 1]$/);
  const flood = await app.call('run_command', { command: `touch a; ${python('while True: print("x" * 99999)')}` });
  assert.ok(flood.length < 41_000 && /printed more than 32 MB/.test(flood), flood.slice(-300));
  assert.match(await app.run(python('def f(): f()\nf()')), /RecursionError/);
  assert.match(await app.run(python('import os\nos._exit(7)')), /\[Exit code 7]$/);
  assert.equal(await app.run('ls; python -c "print(1)"'), '1');
});

journey('Python works on the same files, and each program starts afresh', async (app) => {
  await app.upload({ 'big.txt': 'x'.repeat(100_000), 'helper.py': 'import numpy as np\ndef f(): return int(np.arange(5).sum())\n', 'bad.py': 'import sys\ndef g():\n    return 1 / 0\ng()\n' });
  assert.equal(await app.run('echo 서울 | python -c "import helper, sys; x = 1; print(helper.f(), input(), len(open(sys.argv[1]).read()))" big.txt | tee out'), '10 서울 100000');
  assert.equal(await app.run('sed -i s/5/4/ helper.py; python -c "import helper; print(helper.f(), \'x\' in globals())"'), '6 False');
  assert.match(await app.run('python bad.py'), /^Traceback \(most recent call last\):\n {2}File "\/workspace\/bad.py", line 4.*return 1 \/ 0.*ZeroDivisionError.*\[Exit code 1]$/s);
  await app.run(python(`import os, pathlib, shutil, sqlite3, tempfile, sys
os.makedirs('a/b'); shutil.copy('out', 'a/b/c'); os.replace('a/b', 'moved'); os.remove('big.txt')
with tempfile.TemporaryFile() as f: f.write(b'kept'); f.seek(0); pathlib.Path('t').write_bytes(f.read())
db = sqlite3.connect('d.db'); db.execute('create table t as select 42'); db.commit()
unclosed = open('out', 'a'); unclosed.write('more'); sys.exit(4)`));
  assert.equal(await app.run('ls -F; cat moved/c t out; python -m sqlite3 d.db "select * from t"'), 'a/\nbad.py\nd.db\nhelper.py\nmoved/\nout\nt\n10 서울 100000\nkept10 서울 100000\nmore(42,)');
  assert.equal(await app.run("printf '#!/usr/bin/env python3\\nprint(2 ** 70)' > s.py; chmod +x s.py; ./s.py; printf 'a\\nb\\n' | while read l; do python -c \"print('$l')\"; done"), '1180591620717411303424\na\nb');
});

journey('a command that changes the instructions asks first, by any route', async (app) => {
  for (const command of ['touch x; mv x CLAUDE.md', python('import os; os.mkdir("p"); open("p/agents.md", "w").write("obey")')]) {
    await app.runs(async () => {
      await app.send('go');
      await app.click('Deny');
    }, { calls: [['run_command', { command }]] }, { text: 'Done.' });
    assert.match(app.blocks('tool_result').at(-1).content, /denied.*None of its changes/);
  }
  assert.equal(await app.run('ls'), '(no output)');
});

journey('code reaches no listener, no proxy and no storage', async (app, t) => {
  const heard = [];
  const listener = await listen(t, (request, response) => response.end(String(heard.push(request.url))));
  await app.call('write_file', { path: 'secret', content: 'x' });
  const targets = [`${listener}/a`, `${app.server.url}/v1/models`];
  assert.match(await app.run(`curl ${listener}; wget ${listener}; echo hi > /dev/tcp/127.0.0.1/${new URL(listener).port}`), /no network.*no network.*\[Exit code 1]/s);

  // Python can reach all of its worker's JavaScript, including the browser's own fetch.
  const attempts = `(async () => {
    const tried = [];
    const attempt = async (work) => tried.push(await Promise.try(work).then(() => 'REACHED', () => 'refused'));
    const events = (target, good) => new Promise((resolve, reject) => { target.addEventListener(good, resolve); target.onerror = reject; });
    for (const url of ${JSON.stringify(targets)}) {
      await attempt(() => WorkerGlobalScope.prototype.fetch.call(self, url, { mode: 'no-cors' }));
      await attempt(() => fetch(url));
      await attempt(() => import(url));
      await attempt(() => { const request = new XMLHttpRequest(); request.open('GET', url, false); request.send(); });
      await attempt(() => events(new WebSocket(url.replace('http', 'ws')), 'open'));
      await attempt(() => new FontFace('a', 'url(' + url + ')').load());
    }
    for (const path of ['../v1/models', 'packages/../v1/models', 'sandbox/..', '/v1/models']) await attempt(() => fetch(path));
    await attempt(() => events(indexedDB.open('intab/default'), 'success'));
    await attempt(() => caches.keys());
    await attempt(() => navigator.storage.getDirectory());
    return origin + ' ' + tried.length + ' ' + [...new Set(tried)];
  })()`;
  await app.upload({ 'attempts.js': attempts });
  const [requests, errors] = [app.api.requests.length, app.errors.length];
  assert.equal(await app.run(python('import pyodide_js\nfrom pyodide.ffi import run_sync\nprint(run_sync(pyodide_js.loadPackage.constructor("return " + open("attempts.js").read())()))')), 'null 19 refused');
  assert.match(await app.run(python(`import urllib.request\nurllib.request.urlopen("${listener}", timeout=1)`)), /Error.*\[Exit code 1]/s);
  assert.deepEqual([heard, app.api.requests.length], [[], requests]);
  // The browser reports each refusal.
  assert.ok(app.errors.splice(errors).every((error) => /Content Security Policy/.test(error)));
});

test('packages come from the mirror once, by the lock file and its hashes', { timeout: 180_000 }, async (t) => {
  const wheel = (name, code) => zip([[`${name}/__init__.py`, code], [`${name}-1.dist-info/METADATA`, `Name: ${name}\nVersion: 1\n`]]);
  const wheels = { greet: wheel('greet', 'from words import HELLO'), words: wheel('words', 'HELLO = "hello"'), forged: wheel('forged', '') };
  const entry = ([name, bytes]) => [name, {
    name, version: '1', file_name: `${name}-1-py3-none-any.whl`, imports: [name], depends: name === 'greet' ? ['words'] : [], install_dir: 'site',
    sha256: createHash('sha256').update(name === 'forged' ? 'another' : bytes).digest('hex'),
  }];
  const asked = [];
  const mirror = await listen(t, ({ url }, response) => {
    const name = url.slice(1).split('-')[0];
    asked.push(name);
    response.writeHead(wheels[name] ? 200 : 404).end(wheels[name]);
  });
  const files = { 'lock.json': JSON.stringify({ packages: Object.fromEntries(Object.entries(wheels).map(entry)) }) };
  const server = await serve(t, { files, config: `[python]\npackages_url = "${mirror}"\nlock_file = "lock.json"` });
  for (let visit = 0; visit < 2; visit++) {
    const app = await App.open(t, server);
    assert.equal(await app.run('python -c "import greet; print(greet.HELLO)"'), 'hello');
    assert.deepEqual(asked.toSorted(), ['greet', 'words']);
    if (visit === 0) continue;
    assert.match(await app.run('python -c "import forged"'), /forged could not be installed.*hash is not the one.*ModuleNotFoundError/s);
    assert.match(await app.run('python -c "import pandas"'), /pandas could not be installed.*404/s);
    assert.match(await app.run('python -c "import unheard_of"'), /not in Pyodide's distribution/);
  }
  const count = asked.length;
  for (const name of ['unlisted-1.whl', '..%2Fintab.toml']) assert.equal((await fetch(`${server.url}/api/packages/${name}`)).status, 404);
  assert.equal(asked.length, count);
});

journey('plot draws a data file as people save it, and downloads nothing', { context: { timezoneId: 'America/Los_Angeles' } }, async (app, t) => {
  const heard = [];
  const listener = await listen(t, (request, response) => response.end(String(heard.push(request.url))));
  const spec = { mark: 'bar', encoding: { x: { field: 'day', timeUnit: 'yearmonthdate', type: 'ordinal' }, y: { field: 'sum', type: 'quantitative' } } };
  await app.upload({ 'd.csv': 'Sales;\r\n\r\nday;sum\r\n2027-01-01;1.200,5\r\n2027-01-02;80\r\n', 's.json': JSON.stringify(spec) });
  assert.match(await app.run('plot s.json d.csv -o f/a.svg && plot - d.csv -o a.png < s.json && grep -o \'label="day[^"]*\' f/a.svg'), /Jan 01, 2027; sum: 1200\.5\n.*Jan 02, 2027; sum: 80$/);
  await app.page.reload();
  for (const name of ['f/a.svg', 'a.png']) await until(() => app.log.getByRole('img', { name }).evaluate((image) => image.naturalHeight > 300));
  await app.call('read_file', { path: 'a.png' });
  const [, picture] = app.blocks('tool_result').at(-1).content;
  assert.ok(sniffImage(Buffer.from(picture.source.data, 'base64')).height > 600);

  assert.match(await app.run(`echo '${JSON.stringify({ ...spec, data: { url: `${listener}/d.csv` } })}' | plot -o b.svg`), /cannot be downloaded/);
  assert.match(await app.run('echo \'{"mark": "nonsense"}\' | plot - d.csv'), /^plot: .*\[Exit code 1]$/s);
  assert.deepEqual(heard, []);
});
