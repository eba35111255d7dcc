// A loopback fake of Anthropic's streaming POST /v1/messages (and GET /v1/models), which also serves the built pages.
// The latest user text with one of these commands picks the reply, so it works through any UI or proxy:
//   bench stream BYTES [SHAPE] | bench turn N | bench loop STEPS
// A loop calls `fake.call`, a tool's name and input. With `fake.threads` off, a request for a thread is refused.
// Events: 'request' (record), 'nearEnd' (a paced answer has 250 ms left), 'finished' (record).
import { EventEmitter, once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { extname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LAST_WORD, answer, turn } from './content.mjs';
import { shaped } from './shapes.mjs';
import { brotli } from './build.mjs';

const DELTA_MS = 5;
const COMMAND = /bench (\w+) (\d+) ?(\w*)/;
const TYPES = { '.html': 'text/html; charset=utf-8', '.js': 'text/javascript', '.css': 'text/css', '.json': 'application/json' };

const supported = (...names) => Object.fromEntries(names.map((name) => [name, { supported: true }]));
const MODELS = [['Opus', '5.6'], ['Sonnet', '5.6'], ['Fable', '5.2'], ['Haiku', '5.5']].map(([line, version]) => ({
  type: 'model', id: `claude-${line.toLowerCase()}-${version.replace('.', '-')}`, display_name: `Claude ${line} ${version}`, created_at: '2026-12-21T00:00:00Z',
  line: line.toLowerCase(), lifecycle: 'active', deprecated_at: null, retires_at: null, max_input_tokens: 1e6, max_tokens: 128000,
  capabilities: {
    ...supported('image_input', 'pdf_input', 'citations', 'structured_outputs'),
    thinking: { supported: true, types: supported('adaptive') }, effort: { supported: true, ...supported('low', 'medium', 'high', 'xhigh', 'max') },
  },
}));

const refusal = (error_code) => ({ type: 'error', error: { type: 'invalid_request_error', message: error_code, details: { error_code } } });
const json = (res, status, value) => res.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));
const sse = (type, data) => `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`;
const opening = (id, model) =>
  sse('message_start', { message: { id, type: 'message', role: 'assistant', model, content: [], stop_reason: null, stop_sequence: null, usage: { input_tokens: 10, output_tokens: 1 } } });
const closing = (stop_reason, index = 0) =>
  sse('content_block_stop', { index }) +
  sse('message_delta', { delta: { stop_reason, stop_sequence: null }, usage: { output_tokens: 20 } }) +
  sse('message_stop');
const blockStart = (content_block, index = 0) => sse('content_block_start', { index, content_block });
const DELTAS = { text: ['text_delta', 'text'], thinking: ['thinking_delta', 'thinking'], tool_use: ['input_json_delta', 'partial_json'] };
const delta = (kind, piece, index = 0) => sse('content_block_delta', { index, delta: { type: DELTAS[kind][0], [DELTAS[kind][1]]: piece } });
const emptyBlock = (type, id, name) => (type === 'tool_use' ? { type, id, name, input: {} } : { type, [type]: '' });

const parts = ({ content }) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content);

export async function startFake(root) {
  const fake = Object.assign(new EventEmitter(), { threads: true });
  const threads = new Map(); // server-held conversations, which the SDK's tool runner uses by default
  let count = 0;

  async function messages(req, res) {
    const chunks = [];
    for await (const chunk of req) chunks.push(chunk);
    const arrived = performance.now();
    const raw = Buffer.concat(chunks);
    const body = JSON.parse(raw);
    const held = threads.get(body.thread?.previous_message_id);
    if (body.thread && !fake.threads) return json(res, 400, refusal('thread_unsupported_request'));
    if (body.thread?.type === 'continue' && !held) return json(res, 404, refusal('thread_not_found'));
    const id = `msg_${count++}`;
    const user = [...(held?.user ?? []), ...body.messages.filter((m) => m.role === 'user').flatMap(parts)];
    if (body.thread) threads.set(id, { user });
    const record = { arrived, bytes: raw.length, body, user };
    const command = user.findLastIndex((p) => COMMAND.test(p.text));
    const [, verb, number, shape] = user[command]?.text.match(COMMAND) ?? [];
    fake.emit('request', record);
    await fake.hold;

    res.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' });

    const step = user.slice(command).filter((p) => p.type === 'tool_result').length;
    if (verb === 'loop' && step < +number) {
      const [name, input] = fake.call;
      res.write(opening(id, body.model) + blockStart(emptyBlock('tool_use', `toolu_${id}`, name)));
      res.write(delta('tool_use', JSON.stringify(input)));
      await sleep(20); // lets the client drain, so the gap starts from rest
      record.ended = performance.now();
      return res.end(closing('tool_use'));
    }

    const paced = verb === 'stream' && step === 0;
    const usual = verb === 'turn' ? turn(+number) : `${'A short answer. '.repeat(19)}${LAST_WORD}`;
    const { kind = 'text', text } = !paced ? { text: usual } : shape ? shaped(shape, +number) : answer(+number);
    // The last word comes whole. No delta runs past a blank line, as deep-chat's partialRender garbles those.
    const pieces = text.split(new RegExp(`(?<=\\n\\n)|(?=${LAST_WORD})`)).flatMap((s) => s.match(/.{1,16}/gsu));
    res.write(opening(id, body.model) + blockStart(emptyBlock(kind, `toolu_${id}`, 'write_file')));
    const start = performance.now();
    for (const [i, piece] of pieces.entries()) {
      if (paced) {
        const wait = start + i * DELTA_MS - performance.now();
        if (wait > 0) await sleep(wait);
        if (res.destroyed) return;
        if (i === pieces.length - 250 / DELTA_MS) fake.emit('nearEnd');
      }
      record.lastDelta = Date.now(); // the clock the page shares
      res.write(delta(kind, piece));
    }
    if (kind === 'tool_use') return res.end(closing('tool_use'));
    if (kind === 'thinking') res.write(sse('content_block_stop', { index: 0 }) + blockStart(emptyBlock('text'), 1) + delta('text', LAST_WORD, 1));
    res.end(closing('end_turn', kind === 'thinking' ? 1 : 0));
    fake.emit('finished', record);
  }

  function file(path, res) {
    if (!extname(path) || !existsSync(join(root, path))) return res.writeHead(404).end();
    res.writeHead(200, { 'content-type': TYPES[extname(path)] ?? 'application/octet-stream', 'content-encoding': 'br', 'cache-control': 'max-age=3600' });
    res.end(brotli(readFileSync(join(root, path))));
  }

  const server = createServer((req, res) => {
    const { pathname } = new URL(req.url, 'http://127.0.0.1');
    const model = MODELS.find(({ id }) => pathname === `/v1/models/${id}`);
    if (model) return json(res, 200, model);
    if (pathname === '/v1/models') return json(res, 200, { data: MODELS, has_more: false, first_id: MODELS[0].id, last_id: MODELS.at(-1).id });
    if (pathname === '/v1/messages/count_tokens') return json(res, 200, { input_tokens: 10 });
    if (req.method !== 'POST' || pathname !== '/v1/messages') return file(pathname, res);
    messages(req, res).catch((error) => res.destroy(error));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  fake.url = `http://127.0.0.1:${server.address().port}`;
  fake.forget = () => threads.clear();
  fake.close = () => server.close().closeAllConnections();
  return fake;
}
