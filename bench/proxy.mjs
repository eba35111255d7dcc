// Workload E: wrk sends a 20-delta streamed answer through each proxy, at 1 and at 64 connections.
// A proxy is a shell command that listens on the port that it is given and forwards to $ANTHROPIC_BASE_URL.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { freePort } from '../tests/support/server.mjs';
import { WORK } from './build.mjs';

const MODEL = 'claude-opus-5-6';
const BODY = JSON.stringify({ model: MODEL, max_tokens: 64, stream: true, messages: [{ role: 'user', content: 'hello' }] });
const TOKEN = 'sk-loopback-bench-only-0123456789abcdef';
const HEADERS = { 'content-type': 'application/json', 'anthropic-version': '2023-06-01', 'x-api-key': TOKEN };
const WRK_SCRIPT = `wrk.method = "POST"
wrk.body = [[${BODY}]]
${Object.entries(HEADERS).map(([name, value]) => `wrk.headers["${name}"] = "${value}"`).join('\n')}
function done(s, latency)
  local e = s.errors
  print(string.format('{"p50":%f,"p99":%f,"rps":%f,"errors":%d,"requests":%d}', latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    s.requests / s.duration * 1e6, e.connect + e.read + e.write + e.status + e.timeout, s.requests))
end`;

export const proxies = [
  { name: 'nginx', command(dir, port, upstream) {
    writeFileSync(join(dir, 'nginx.conf'), `daemon off; worker_processes 1; pid nginx.pid; events {}
      http { access_log off; ${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path tmp;`).join(' ')}
        upstream fake { server ${new URL(upstream).host}; keepalive 64; }
        server { listen 127.0.0.1:${port}; location / { proxy_pass http://fake; proxy_buffering off;
          proxy_http_version 1.1; proxy_set_header Connection ""; proxy_set_header x-api-key not-a-key; } } }`);
    return `nginx -e stderr -p "${dir}" -c nginx.conf`;
  } },
  { name: 'litellm', command(dir, port, upstream) {
    writeFileSync(join(dir, 'litellm.yaml'), JSON.stringify({
      model_list: [{ model_name: MODEL, litellm_params: { model: `anthropic/${MODEL}`, api_base: upstream, api_key: 'not-a-key' },
        model_info: { input_cost_per_token: 4e-6, output_cost_per_token: 2e-5 } }], // its price table lacks the model
      litellm_settings: { telemetry: false }, general_settings: { master_key: TOKEN },
    }));
    const local = ['MODEL_COST_MAP', 'ANTHROPIC_BETA_HEADERS', 'BLOG_POSTS', 'AUTOROUTER_PRESETS', 'POLICY_TEMPLATES'].map((what) => `LITELLM_LOCAL_${what}=True`).join(' ');
    return `${local} LITELLM_MODE=PRODUCTION LITELLM_LOG=ERROR litellm --config "${dir}/litellm.yaml" --host 127.0.0.1 --port ${port} --telemetry False`;
  } },
].map((proxy) => ({ ...proxy, workloads: 'E' }));

/** Starts a shell command in a session of its own, pointed at the fake. It ends with stop() or with this process. */
export function launch(command, fake) {
  const child = spawn('bash', ['-c', command], { env: { ...process.env, ANTHROPIC_BASE_URL: fake.url, ANTHROPIC_API_KEY: 'not-a-key' }, stdio: ['ignore', 'ignore', 'pipe'], detached: true });
  let stderr = '';
  child.stderr.on('data', (data) => (stderr = (stderr + data).slice(-300)));
  const column = (name) => `${execFileSync('ps', ['-o', `${name}=`, '--sid', `${child.pid}`])}`.trim().split(/\s+/).map(Number);
  const sum = (list) => list.reduce((a, b) => a + +b, 0);
  function stop() {
    process.off('exit', stop);
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, 'SIGKILL');
  }
  process.once('exit', stop);
  return {
    stop,
    rssMB: () => sum(column('rss')) * 1.024e-3,
    peakMB: () => sum(column('pid').map((pid) => readFileSync(`/proc/${pid}/status`, 'utf8').match(/VmHWM:\s+(\d+)/)[1])) * 1.024e-3,
    cpuMs: () => 10 * sum(column('pid').flatMap((pid) => readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').pop().split(' ').slice(11, 13))),
    /** Waits, three minutes at most, until ready() resolves to true. */
    async until(ready) {
      for (let i = 0, why; (why = await ready().catch((error) => error.message)) !== true; i++) {
        if (i > 1800 || child.exitCode !== null) throw new Error(`no answer (exit code ${child.exitCode}): ${why} ${stderr}`.replaceAll('\n', ' '));
        await sleep(100);
      }
    },
  };
}

export async function proxyLoad(c, fake) {
  const dir = mkdtempSync(join(WORK, 'proxy-'));
  const port = await freePort();
  const direct = `${fake.url}/v1/messages`;
  const url = `http://127.0.0.1:${port}/v1/messages`;
  writeFileSync(join(dir, 'post.lua'), WRK_SCRIPT);
  const wrk = async (url, connections, seconds) => JSON.parse((await promisify(execFile)('wrk',
    ['-t1', `-c${connections}`, `-d${seconds}s`, '--timeout', '10s', '-s', join(dir, 'post.lua'), url])).stdout.trim().split('\n').pop());
  const proxy = launch(c.command(dir, port, fake.url), fake);
  try {
    let refusal;
    await proxy.until(async () => {
      const response = await fetch(url, { method: 'POST', headers: HEADERS, body: BODY });
      const text = await response.text();
      if (response.status >= 400 && response.status < 500) refusal = `${response.status} ${text.slice(0, 200)}`;
      return !!refusal || text.includes('message_stop') || text.slice(0, 200);
    });
    if (refusal) throw new Error(`refused: ${refusal}`);
    await wrk(url, 4, 2); // warm-up
    const base = await wrk(direct, 1, 3);
    const cpu = [proxy.cpuMs()];
    const one = await wrk(url, 1, 10);
    cpu.push(proxy.cpuMs());
    const many = await wrk(url, 64, 10);
    return {
      p50Ms: one.p50, p99Ms: one.p99, rps64: many.rps, p50Ms64: many.p50, p99Ms64: many.p99, errors: one.errors + many.errors,
      addedP50Ms: one.p50 - base.p50, addedP99Ms: one.p99 - base.p99,
      cpuUsPerReq: ((cpu[1] - cpu[0]) * 1000) / one.requests, cpuUsPerReq64: ((proxy.cpuMs() - cpu[1]) * 1000) / many.requests, rssMB: proxy.rssMB(),
    };
  } finally {
    proxy.stop();
    rmSync(dir, { recursive: true, force: true });
  }
}
