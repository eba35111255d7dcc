import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import Anthropic from '@anthropic-ai/sdk';
import { App, journey } from './support/app.mjs';
import { pdf, sse, textBlock, times } from './support/fixtures.mjs';
import { BINARY, listen, serve, until } from './support/server.mjs';

const BODY = { model: 'claude-opus-5-6', max_tokens: 1000, messages: [{ role: 'user', content: 'a private question' }] };
const post = (server, body, init) => fetch(`${server.url}/v1/messages`, { method: 'POST', body: JSON.stringify({ ...BODY, stream: true, ...body }), ...init });

/** Unlike fetch, this sends any header and any path as they are. */
async function raw(server, path, headers = {}, method = 'GET') {
  const [response] = await once(request(server.url, { path, headers, method, agent: false }).end(method === 'POST' ? JSON.stringify(BODY) : undefined), 'response');
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

test('the official SDK works, and the ledger equals what the API counted', async (t) => {
  const server = await serve(t);
  const client = new Anthropic({ baseURL: server.url, apiKey: 'not-the-key' });
  server.api.script({ text: 'a private answer' }, { text: 'streamed' }, { status: 429, headers: { 'retry-after-ms': '1', 'set-cookie': 'a=b' } });
  assert.equal((await client.messages.create(BODY)).content.at(-1).text, 'a private answer');
  assert.equal(await client.messages.stream(BODY).finalText(), 'streamed');
  await client.beta.messages.create(BODY);
  assert.equal((await client.models.retrieve('claude-opus-5-6')).max_tokens, 128000);
  assert.ok((await client.messages.countTokens({ model: BODY.model, messages: BODY.messages })).input_tokens > 0);

  const micros = server.api.requests.reduce((sum, { usage }) => sum + (usage ? usage.input_tokens * 4 + usage.output_tokens * 20 : 0), 0);
  assert.deepEqual([server.money(), server.api.violations], [[micros / 1e6, 0], []]);
  const kept = server.output + readFileSync(join(server.folder, 'data/ledger.sqlite-wal'), 'latin1');
  assert.doesNotMatch(kept, /private|test-key/);
});

test('words pass at once, and a client that leaves cancels upstream', async (t) => {
  const [server, leave] = [await serve(t), new AbortController()];
  server.api.script({ text: 'first words, and no more', hangAfter: 7 });
  const reader = (await post(server, {}, { signal: leave.signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  await until(async () => (await reader.read()).value.includes('first words'));
  leave.abort();
  await until(() => server.api.requests[0].aborted && server.money()[1] === 0);
  assert.ok(server.money()[0] > 0 && server.money()[0] < 0.021);
});

test('a client that asks for batches gets the same bytes in fewer pieces, and all that came before a break', async (t) => {
  const server = await serve(t);
  const events = sse([[{ type: 'text', text: '' }, ...times(60, (n) => ({ type: 'text_delta', text: `word${n} ` }))]], 'end_turn').sse.replaceAll('  \n', '\n');
  async function pieces(reply) {
    const read = [];
    server.api.script({ sse: events, delayMs: 2, ...reply });
    const sending = request(`${server.url}/v1/messages`, { method: 'POST', headers: { 'intab-batch-ms': '100' } });
    const [response] = await once(sending.end(JSON.stringify({ ...BODY, stream: true })), 'response');
    await once(response.on('data', (piece) => read.push(piece)), 'end').catch(() => read.push('broken'));
    return read;
  }
  const whole = await pieces();
  assert.equal(whole.join(''), events);
  assert.ok(whole.length < 60);
  assert.match((await pieces({ cutAfter: 12 })).join(''), /word8 .*broken$/s);
});

test('the cap holds with eight requests at once, and after kill -9', async (t) => {
  const server = await serve(t, { config: '[limits]\nday_usd = 0.03' });
  server.api.fallback = { text: 'x', hangAfter: 3 };
  const responses = await Promise.all(times(8, () => post(server)));
  assert.deepEqual(responses.map(({ status }) => status).sort(), [200, ...times(7, () => 429)]);
  await server.kill();
  await server.start();
  const { error } = await (await post(server)).json();
  assert.match(error.message, /\$0.009\d is left of the daily cap of \$0.03/);
  assert.equal((await post(server, { max_tokens: error.details.affordable_max_tokens })).status, 200);
  assert.equal(server.api.requests.length, 2);
});

test('threads and PDFs are reserved by what they are billed for', async (t) => {
  const server = await serve(t, { config: '[limits]\nday_usd = 1' });
  const threaded = (thread) => post(server, { thread }, { headers: { 'anthropic-beta': 'message-threads-2026-08-12' } });
  const code = async (response) => (await response.json()).error.details.error_code;
  server.api.script(sse([textBlock('x')], 'end_turn', { first: { cache_read_input_tokens: 900_000 } }));
  await (await threaded({ type: 'create' })).text();
  assert.equal(await code(await threaded({ type: 'continue', previous_message_id: 'msg_recorded' })), 'budget_exhausted');
  assert.equal(await code(await threaded({ type: 'continue', previous_message_id: 'msg_other' })), 'thread_not_found');
  const document = (padding) => ({ messages: [{ role: 'user', content: [{ type: 'document', source: { type: 'base64', media_type: 'application/pdf', data: btoa(pdf(1) + ' '.repeat(padding)) } }] }] });
  assert.equal((await post(server, document(300_000))).status, 200);
  assert.equal(await code(await post(server, document(900_000))), 'budget_exhausted');
});

test('other sites, other host names and other paths get nothing', async (t) => {
  const server = await serve(t);
  const { port } = new URL(server.url);
  for (const [status, path, headers, method] of [
    [403, '/v1/messages', { origin: 'https://evil.example' }, 'POST'],
    [403, '/v1/messages', { origin: 'null' }, 'POST'],
    [403, '/api/key', { origin: 'http://127.0.0.1:1' }, 'POST'],
    [403, '/api/settings', { 'sec-fetch-site': 'same-site' }],
    [403, '/v1/messages', { host: `evil.example:${port}`, origin: `http://evil.example:${port}` }, 'POST'],
    [401, '/api/settings', { host: 'my-laptop.example', 'x-forwarded-for': '203.0.113.9' }],
    [403, '/', { host: `127.0.0.1.evil.example:${port}` }],
    [401, '/v1/messages', { 'x-forwarded-for': '203.0.113.9' }, 'POST'],
    [401, '/v1/models', { forwarded: 'for=x', authorization: 'Bearer wrong' }],
    [404, '/v1/files'],
    [404, '/v1/models/..'],
    [404, '/v1/models/%2e%2e'],
    [404, '/v1/messages/batches', {}, 'POST'],
    [413, '/v1/messages', { 'content-length': 200e6 }, 'POST'],
  ]) {
    const response = await raw(server, path, headers, method);
    assert.deepEqual([response.status, JSON.parse(response.body).type], [status, 'error'], `${path} ${JSON.stringify(headers)}`);
  }
  assert.equal(server.api.requests.length, 0);
  const owner = { 'x-forwarded-for': '203.0.113.9', authorization: `Bearer ${server.token}`, origin: server.url, cookie: 'a=b', 'anthropic-workspace-id': 'w' };
  assert.equal((await raw(server, '/v1/messages', owner, 'POST')).status, 200);
  assert.deepEqual(Object.keys(server.api.requests[0].headers).filter((name) => name in owner), ['authorization']);
  assert.equal(server.api.requests[0].headers.authorization, 'Bearer test-key');
});

test('the app is served compressed, cached by hash, from one address', async (t) => {
  const server = await serve(t);
  const page = await raw(server, '/chat/abc');
  assert.match(page.headers['content-security-policy'], /^default-src 'none'; script-src 'self' 'wasm-unsafe-eval' 'sha256-\S{44}'; style-src 'self' 'sha256-\S{44}';/);
  assert.equal(page.headers['cache-control'], 'no-cache');
  const { headers } = await raw(server, `${page.body.match(/\/assets\/\w{16}\//)}intab-web_bg.wasm`, { 'accept-encoding': 'gzip, br' });
  assert.deepEqual([headers['content-encoding'], headers['content-type'], headers['cache-control']], ['br', 'application/wasm', 'public, max-age=31536000, immutable']);
  const moved = await raw(server, '/chat/abc?x=1', { host: `localhost:${new URL(server.url).port}` });
  assert.deepEqual([moved.status, moved.headers.location], [307, `${server.url}/chat/abc?x=1`]);
  assert.equal((await raw(server, '/healthz')).status, 200);
});

test('a busy port, a bad config and a rejected key give one line each', async (t) => {
  const server = await serve(t, { env: { ANTHROPIC_API_KEY: 'wrong-key' } });
  await until(() => /^intab: The API rejected the key\. .*\n/m.test(server.output));
  writeFileSync(join(server.folder, 'bad.toml'), '\n[limits]\nday_used = 3');
  for (const [args, line] of [
    [['--port', new URL(server.url).port], /^intab: port \d+ is in use; .*--port\n$/],
    [['--config', 'bad.toml'], /^intab: bad.toml: line 3: unknown field `day_used`.*\n$/],
    [['--config', 'none.toml'], /^intab: cannot read none.toml.*\n$/],
  ]) {
    const env = { ANTHROPIC_BASE_URL: server.api.url, ANTHROPIC_API_KEY: server.api.key };
    const { status, stderr } = spawnSync(BINARY, ['serve', '--data', 'data', ...args], { cwd: server.folder, env });
    assert.match(stderr.toString(), line);
    assert.equal(status, 1);
  }
});

test('a key goes only where it belongs, and never comes back', async (t) => {
  const keys = [];
  const echo = await listen(t, ({ headers }, response) => {
    keys.push(headers['x-api-key']);
    response.writeHead(400).end(`bad key ${headers['x-api-key']}`);
  });
  const files = { '.env': `\uFEFFANTHROPIC_BASE_URL=${echo}\r\nANTHROPIC_API_KEY="key-from-file"\r\n` };
  assert.equal((await post(await serve(t, { files }))).status, 200);
  const fromFile = await serve(t, { files, env: { ANTHROPIC_BASE_URL: '', ANTHROPIC_API_KEY: '' } });
  assert.equal(await (await post(fromFile)).text(), 'bad key [key]');
  assert.deepEqual([...new Set(keys)], ['key-from-file']);
});

test('with no key, the first screen takes one', async (t) => {
  const server = await serve(t, { env: { ANTHROPIC_API_KEY: '' } });
  const app = await App.open(t, server);
  await app.sees('make local', app.page);
  const paste = async (key) => {
    await app.page.getByLabel('API key').fill(key);
    await app.click('Save key');
  };
  await paste('wrong');
  await app.sees('rejected this key', app.alert);
  await paste(' test-key\n');
  await app.sees('What can I help with?', app.page);
  assert.equal(statSync(join(server.folder, 'data/api-key')).mode & 0o777, 0o600);
  await server.kill();
  await server.start();
  await app.ask('hello');
  assert.doesNotMatch((await raw(server, '/api/settings')).body + server.output + (await app.page.content()), /test-key/);
  assert.deepEqual([app.errors, server.api.violations], [[], ['invalid x-api-key']]);
});

journey('the local agent is small and free', { config: 'agent = "local"' }, async (app) => {
  let sent;
  await app.page.route('**/v1/messages', (route) => {
    sent = route.request().postDataJSON();
    return route.fulfill({ body: sse([textBlock('Hi')], 'end_turn').sse.replace('claude-opus-5-6', 'smol.gguf') });
  });
  await app.send('hello');
  await app.sees('900 in · 5 out · $0.00');
  assert.deepEqual([Object.keys(sent).sort(), sent.tools.length, sent.max_tokens], [['max_tokens', 'messages', 'model', 'stream', 'system', 'tools'], 3, 512]);
});

test('from another device the owner needs the token, and HTTPS', async (t) => {
  const server = await serve(t);
  const app = await App.open(t, server, { context: { extraHTTPHeaders: { 'x-forwarded-for': '203.0.113.9' } } });
  await app.sees('open the address with the ?token=', app.alert);
  await app.page.goto(`${server.url}/?token=${server.token}`);
  await app.ask('hello');
  assert.doesNotMatch(app.page.url(), /token/);
  await app.page.route('http://laptop.example/**', async (route) => route.fulfill({ response: await route.fetch({ url: server.url + new URL(route.request().url()).pathname }) }));
  await app.page.goto('http://laptop.example/');
  await app.sees('intab needs HTTPS', app.page);
});

const PIRATE = '---\nname: pirate\nmodel: sonnet\neffort: low\ntools: Read, calculate\nlimits: { run_steps: 1 }\ngreeting: Ahoy: ask away\nstarters: [Where is the gold?]\n---\nTalk like a pirate.';

journey("the owner's own agents can be picked", { files: { 'agents/pirate.md': PIRATE } }, async (app) => {
  await app.page.getByLabel('Agent').selectOption('pirate');
  await app.sees('Ahoy: ask away', app.page);
  await app.runs(() => app.click('Where is the gold?'), { calls: [['calculate', { expression: '1' }]] });
  await app.sees('limit of 1 steps');
  const { model, output_config, system, tools } = app.sent;
  assert.deepEqual([model, output_config.effort, system[0].text, tools.map(({ name }) => name)], ['claude-sonnet-5-6', 'low', 'Talk like a pirate.', ['calculate', 'read_file']]);
  await app.server.kill();
  app.server.write('agents/pirate.md', PIRATE.replace('low', 'hard'));
  await assert.rejects(app.server.start(), /intab: intab.toml: agents\/pirate.md: line 4: .*hard.*\n$/);
});
